import pytest
from simulation.engine import SETUPS, Simulation


@pytest.mark.slow
@pytest.mark.parametrize("setup", SETUPS)
def test_a_short_run_loses_nothing(tmp_path, setup):
    totals = Simulation(tmp_path, 2, setup).run(60)
    assert totals["steps"] == 60 and totals["lines saved"] > 10


def test_the_checks_notice_a_lost_line_and_a_changed_file(tmp_path):
    simulation = Simulation(tmp_path, 0, "in-repo")
    desk = simulation.desks[0]
    simulation.take(desk, "commit")
    simulation.take(desk, "save")
    [capsule] = desk.clone.path.glob(".hyphae/active/*.yaml")
    capsule.write_text(capsule.read_text("utf-8").replace("line-2-work", "other words"), "utf-8")
    desk.clone.write("src/1.txt", "changed")
    with pytest.raises(AssertionError, match="saved lines are lost"):
        simulation.ledger.check_lines(desk.content_folder())
    with pytest.raises(AssertionError, match=r"src/1\.txt has changed"):
        simulation.ledger.check_commits(desk.clone, holds_store=True)
