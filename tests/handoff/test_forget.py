import pytest
from support.handover import arrive, clone_with_code, forget, half_done, leave, parcel_refs

from hyphae.errors import HyphaeError, NotFoundError


@pytest.mark.slow
def test_forget_takes_an_own_machine_off_the_remote_once_its_parcel_is_taken_over(world, origin):
    desk, laptop, cloud = (clone_with_code(world, origin, name) for name in ("desk", "laptop", "cloud"))
    colleague = world.machine("theirs", author="Colleague").clone(origin, init=None)
    half_done(desk)
    desk.save("retry", task="Survive a restart")
    cloud.write("README.md", "abandoned\n")
    cloud.in_process("remind", "Check the deploy", "--in", "2h")
    cloud.save("probe", task="Only the cloud has this")
    for clone in (colleague, cloud, desk):
        leave(clone)

    with pytest.raises(NotFoundError, match=r"Your other machines: .*desk"):
        forget(laptop, "dsek")
    with pytest.raises(NotFoundError, match="no machine named"):
        forget(laptop, "theirs", force=True)
    with pytest.raises(HyphaeError, match="no machine has taken over: feature"):
        forget(laptop, "desk")
    assert len(parcel_refs(origin)) == 2

    arrive(laptop, "retry")
    assert forget(laptop, "desk")["status"] == forget(laptop, "cloud", force=True)["status"] == "forgotten"
    assert len(parcel_refs(origin)) == 1  # the laptop sends what it took over
    assert list(origin.notes()) == ["laptop"] and list(origin.notes("Colleague")) == ["theirs"]
    fresh = clone_with_code(world, origin, "fresh")
    assert fresh.json("status") and set(fresh.threads()) == {"retry", "probe"}
    assert [reminder["text"] for reminder in fresh.json("remind", "--list")["reminders"]] == ["Check the deploy"]
    assert fresh.json("metrics")["threads"]["total_created"] == 2

    with pytest.raises(HyphaeError, match="laptop is this machine"):
        forget(laptop, "laptop")
    assert forget(laptop, "laptop", force=True)["fruits"] == 1 and origin.notes() == {}

    leave(desk)  # it was not dead after all
    assert len(parcel_refs(origin)) == 1
