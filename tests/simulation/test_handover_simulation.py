import pytest
from simulation.engine import SETUPS
from simulation.handover import HandoverSimulation
from simulation.watching import assert_still_dropped, moving_only_tracking_refs_of


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "setup"), list(enumerate(SETUPS, 1)))
def test_a_short_run_loses_no_edit(tmp_path, seed, setup):
    totals = HandoverSimulation(tmp_path, seed, setup).run(25)
    assert totals["edits"] > 5 and totals["arrivals arrived"] > 1


def test_the_checks_notice_a_lost_edit_and_a_moved_tracking_ref(tmp_path):
    simulation = HandoverSimulation(tmp_path, 0, "side")
    clone = simulation.here
    simulation.edit(clone)
    simulation.check_edits()
    clone.git("reset", "-q", "--hard")
    clone.git("clean", "-qfd")
    with pytest.raises(AssertionError, match="edits are lost"):
        simulation.check_edits()
    with (
        pytest.raises(AssertionError, match="neither pushed nor took in"),
        moving_only_tracking_refs_of(clone, ["main"]),
    ):
        clone.git("update-ref", "refs/remotes/origin/other", "HEAD")
    with pytest.raises(AssertionError, match="dropped commits are back"):
        assert_still_dropped(simulation.remote, [clone.rev()])
