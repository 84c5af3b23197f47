"""What version 0.2.0 noted of sends and take-overs still tells where two machines' edits began."""

from support.handover import arrive, leave
from upgrade.written_by_0_2 import unpack


def test_edits_made_since_an_earlier_take_over_are_merged_from_it(world):
    desk, laptop, _, _ = unpack(world, "in-repo")  # the laptop took "rate = 15" over, and the desk went on to 20
    laptop.write("receipt.py", "new here\n")
    leave(desk)
    assert arrive(laptop, "coupon")["merged"] == {"here": ["receipt.py"], "there": ["coupon.py", "till.py"], "both": []}
    leave(laptop)
    arrive(desk, "coupon")
    for clone in (desk, laptop):
        assert (clone.read("coupon.py"), clone.read("receipt.py")) == ("rate = 20\n", "new here\n")
