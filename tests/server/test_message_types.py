from server.api.typescript import TYPES_FILE, typescript


def test_the_front_ends_message_types_are_the_servers():
    written = TYPES_FILE.read_text(encoding="utf-8")
    assert written == typescript(), "run: python -m server.api.typescript"


def test_each_kind_of_field_has_its_type():
    for line in (
        "  trial: number;",
        "  target: [number, number] | null;",
        "  trials: Array<ShownTrial>;",
        "  link: Record<string, string>;",
        '  format: "curriculab-answers-1";',
        '  outcome: "declined" | "unsuitable_device";',
    ):
        assert line in typescript().splitlines()
