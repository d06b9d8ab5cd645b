"""All that depends on flang's version: tools, passes, names, layouts and workarounds."""
