"""A stand-in for Moodle on loopback, which gives replies that were recorded from a real Moodle.

The replies in `moodle_replies/` came from Moodle 4.4dev (build 20231124), for a made-up class. Only
the site's address was changed. Each file is a recording, with a request and its reply on each line.
A later recording holds only the replies that differ, and a request that none holds fails the test.

Saved grades are the one thing that is simulated: the stand-in writes them into the recorded reply
of `mod_assign_get_submission_status`. A test compares that with the real reply after the same save.

Course 2 has `A bank account` (due 20 December) and `Recursion` (by teams, due 22 December).

| student | bank, in `week1`           | bank, in `week2`               | Recursion           |
|---------|----------------------------|--------------------------------|---------------------|
| Ana     | has the teacher's feedback |                                | R&D                 |
| Bo      | wrong                      | reopened, extended and right   | R&D                 |
| Zoë     | 26 hours late              | extended by a day              | Owls, 8 hours late  |
| Dev     | extended                   |                                | Owls, extended      |
| Eli     | wrong, with an override    |                                | no team, handed in  |
| Fay     | late for a group override  | reopened                       | no team             |
| Gus     | nothing                    | 60 hours late                  | in two teams        |
| Hana    | handed in, then suspended  |                                |                     |

Course 3, in `settings`, has an assignment for each unusual setting.
"""

import json
from copy import deepcopy
from functools import cache
from itertools import count
from pathlib import Path
from urllib.parse import quote

from werkzeug import Response

from integrations.online.canvas_stand_in import Host, as_json

TOKEN = "0123456789abcdefmadeuptoken00000"
ANA, BO, ZOE, DEV, ELI, FAY, GUS, HANA = map(str, range(5, 13))
BANK, RECURSION = "1", "2"
_RECORDED_SITE = "https://moodle.invalid"
_STATUS = "mod_assign_get_submission_status"
_COMMENT = "plugindata[assignfeedbackcomments_editor][text]"


@cache
def _recording(name):
    return (Path(__file__).parent / "moodle_replies" / f"{name}.jsonl").read_text("utf-8")


class Moodle:
    """The site. It begins with the recording `week1`."""

    def __init__(self):
        self.replies, self.saves, self.unrecorded = {}, [], []
        self.simulates_saves = True
        self._saved, self._drafts, self._clock = {}, {}, count(1_800_000_000)
        # This takes a request and a function that carries it out, and returns the reply.
        self.interfere = lambda request, carry_out: carry_out()
        self.site = Host(lambda request: self.interfere(request, lambda: self._answer(request)))
        self.play("week1")

    def play(self, name):
        """Give this recording's replies from now on, in place of any to the same requests."""
        lines = _recording(name).replace(_RECORDED_SITE, self.site.url).splitlines()
        self.replies |= {line["request"]: line for line in map(json.loads, lines)}

    def saved(self, assignment):
        """Return what was saved for each student on their latest graded attempt."""
        return {key[1]: one for key, one in sorted(self._saved.items()) if key[0] == assignment}

    def content(self, file):
        return self.replies[file["fileurl"].removeprefix(self.site.url)]["file"]

    def _answer(self, request):
        form = request.form.to_dict()
        token = form.pop("wstoken", None) or form.pop("token", None)
        if token != TOKEN or request.query_string:
            expired = _recording("token_expired").splitlines()[-1]
            return as_json(json.loads(expired)["reply"])
        if request.path == "/webservice/upload.php":
            return as_json(self._upload(form, request.files["file"]))
        function, _ = form.pop("wsfunction", None), form.pop("moodlewsrestformat", None)
        if function == "mod_assign_save_grade":
            return as_json(self._save(form))
        fields = (f"{name}={value}" for name, value in sorted(form.items()))
        key = " ".join([function, *fields]) if function else request.path
        if not (recorded := self.replies.get(key)):
            self.unrecorded.append(key)
            return Response("This was not recorded.", 404)
        if "file" in recorded:
            return Response(recorded["file"], headers={"Content-Disposition": "attachment"})
        reply = recorded["reply"]
        return as_json(self._with_saves(form, deepcopy(reply)) if function == _STATUS else reply)

    def _upload(self, form, file):
        area = int(form["itemid"]) or next(self._clock)
        self._drafts.setdefault(area, {})[form["filepath"], file.filename] = file.read()
        [recorded] = self.replies["/webservice/upload.php"]["reply"]
        return [recorded | {"itemid": area, "filename": file.filename}]

    def _save(self, form):
        self.saves.append(form)
        if not self.simulates_saves:
            return
        key = form["assignmentid"], form["userid"], int(form["attemptnumber"])
        saved = self._saved.setdefault(key, {})
        saved |= {"grade": float(form["grade"]), "comment": form[_COMMENT]}
        saved["time"] = time = next(self._clock)
        if area := form.get("plugindata[files_filemanager]"):  # These replace all earlier files.
            saved["files"] = []
            for (folder, name), content in sorted(self._drafts[int(area)].items()):
                path = f"/webservice/pluginfile.php/{time}{quote(folder + name)}"
                self.replies[path] = {"file": content}
                file = {"filename": name, "filepath": folder, "filesize": len(content)}
                saved["files"].append(
                    file | {"fileurl": self.site.url + path, "timemodified": time}
                )

    def _with_saves(self, form, status):
        def apply(attempt, holder, field):
            if not (saved := self._saved.get((form["assignid"], form["userid"], attempt))):
                return
            grade = {"id": 1, "grade": f"{saved['grade']:.5f}", "timemodified": saved["time"]}
            recorded = {plugin["type"]: plugin for plugin in holder.get(field, [])}
            files = {"type": "file", "fileareas": [{"files": saved.get("files")}]}
            holder["grade"], holder[field] = (
                grade | {"grader": 3},
                [
                    {"type": "comments", "editorfields": [{"text": saved["comment"]}]},
                    files if "files" in saved else recorded.get("file", {"type": "file"}),
                ],
            )

        last = status["lastattempt"]
        work = last.get("teamsubmission") or last.get("submission", {})
        apply(work.get("attemptnumber", 0), status.setdefault("feedback", {}), "plugins")
        for earlier in status.get("previousattempts", []):
            apply(earlier["attemptnumber"], earlier, "feedbackplugins")
        return status
