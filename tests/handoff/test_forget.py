import pytest
from support.handover import arrive, clone_with_code, forget, half_done, leave, parcel_refs
from world import STATE_REF

from hyphae.errors import HyphaeError, NotFoundError


def test_forget_takes_an_own_machine_off_the_remote_once_its_parcel_is_taken_over(world, origin):
    desk, laptop, cloud = (clone_with_code(world, origin, name) for name in ("desk", "laptop", "cloud"))
    colleague = world.machine("theirs", author="Colleague").clone(origin, init=None)
    half_done(desk)
    desk.save("retry", task="Survive a restart")
    cloud.write("README.md", "abandoned\n")
    for clone in (colleague, cloud, desk):
        leave(clone)

    with pytest.raises(NotFoundError, match=r"Your other machines: .*desk"):
        forget(laptop, "dsek")
    with pytest.raises(HyphaeError, match="theirs is a machine of Colleague"):
        forget(laptop, "theirs", force=True)
    with pytest.raises(HyphaeError, match="no machine has taken over: feature"):
        forget(laptop, "desk")
    assert len(parcel_refs(origin)) == 2

    arrive(laptop, "retry")
    assert forget(laptop, "desk")["status"] == forget(laptop, "cloud", force=True)["status"] == "forgotten"
    assert parcel_refs(origin) == {}
    files = " ".join(origin.files(STATE_REF))
    assert "fruits/desk" not in files and "--desk" not in files and "cloud" not in files
    assert "fruits/theirs" in files and "active/retry.yaml" in files

    leave(desk)  # it was not dead after all
    assert len(parcel_refs(origin)) == 1
