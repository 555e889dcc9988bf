from tests.server.commands import command


def test_pause_and_resume_reach_a_running_server(lab):
    playing = lab.visitor().start()
    for _ in range(2):
        command(lab.study, "pause")
    assert lab.visitor().arrive().welcome["closed"]["outcome"] == "paused"
    assert playing.play().row.answered == 50
    command(lab.study, "resume")
    assert lab.visitor().start().run["stage"] == "task"
