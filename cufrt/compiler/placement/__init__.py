"""For each rule: finds its sites in the IR, gathers their facts, and applies the decisions."""
