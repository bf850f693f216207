from guesskit.cli.export import export_app, lms_grades
from guesskit.integrations.systems import LMSS


def test_each_lms_has_an_export_command_and_no_other_does():
    commands = [c for c in export_app.registered_commands if c.callback is lms_grades]
    assert {command.name for command in commands} == {
        lms.name.lower() for lms in LMSS if lms.upload
    }
