from passes import trace_step


def test_a_descriptor_with_no_use_is_given_one_so_that_it_survives():
    change = trace_step(
        "keep-unused-descriptors",
        """
        func.func @unused(%a: !fir.ref<f32>) {
          %box = fir.embox %a : (!fir.ref<f32>) -> !fir.box<f32>
          return
        }
        func.func @used(%a: !fir.ref<f32>) -> !fir.box<f32> {
          %box = fir.embox %a : (!fir.ref<f32>) -> !fir.box<f32>
          return %box : !fir.box<f32>
        }""",
    )
    (box,) = change.after["unused"].walk_operations("fir.embox")
    assert [user.name for user in box.result.users] == ["fir.store"]
    assert change.is_unchanged("used")
