"""A small LMS on a loopback port, which treats scores as each real one is documented to."""

import secrets
import threading
import time
from datetime import datetime
from functools import cache
from urllib.parse import parse_qsl, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from flask import Flask, abort, request
from werkzeug.serving import WSGIRequestHandler, make_server

CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
ROLE = "http://purl.imsglobal.org/vocab/lis/v2/"
LEARNER, TEACHER = f"{ROLE}membership#Learner", f"{ROLE}membership#Instructor"
SCOPES = [
    f"https://purl.imsglobal.org/spec/lti-ags/scope/{name}"
    for name in ("lineitem.readonly", "result.readonly", "score")
]
CANVAS = "https://canvas.instructure.com/lti/submission"
D2L_AUDIENCE = "https://api.brightspace.com/auth/token"


@cache
def signing_key(name):
    return rsa.generate_private_key(65537, 2048)


def learner(number, **fields):
    name = {1: "One", 2: "Two", 3: "Three"}.get(number, f"Number{number}")
    listed = {"name": f"Made-up {name}", "email": f"s{number}@example.edu", "roles": [LEARNER]}
    return {"user_id": f"u{number}"} | listed | fields


def teacher(**fields):
    return {"user_id": "t1", "name": "Made-up Teacher", "roles": [TEACHER]} | fields


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


class StandIn:
    """`like` is "moodle", "canvas", "blackboard" or "d2l". `before` runs ahead of each request."""

    def __init__(self):
        app = Flask(__name__)
        app.before_request(self._admit)
        app.get("/keys")(self._keys)
        app.post("/token")(self._token)
        app.get("/members")(self._members)
        app.get("/columns")(self._columns)
        app.get("/columns/<name>")(self._column)
        app.get("/columns/<name>/results")(self._results)
        app.post("/columns/<name>/scores")(self._score)
        self._server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=_Quiet)
        self.url = f"http://127.0.0.1:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        self.reset()

    def reset(self):
        self.like, self.key, self.tool_key, self.before = "moodle", "first", "", lambda: None
        self.members = [teacher(), *map(learner, (1, 2, 3))]
        self.columns, self.grades, self.posted, self.tokens, self.calls = {}, {}, [], {}, []
        self.attempts_used, self.stamps = 0, {}

    def close(self):
        self._server.shutdown()

    def registration(self, client_id="tool"):
        return {
            "issuer": self.url,
            "client_id": client_id,
            "deployments": "d1 d2",
            "login_url": f"{self.url}/auth",
            "token_url": f"{self.url}/token",
            "keys_url": f"{self.url}/keys",
            "audience": D2L_AUDIENCE if self.like == "d2l" else "",
        }

    def add_column(self, name, assignment, maximum=10, client_id="tool"):
        """Make a column, as picking an assignment does."""
        column = {"id": f"{self.url}/columns/{name}?type_id=4", "label": name.title()}
        column |= {"scoreMaximum": maximum, "resourceId": assignment, "tag": "guesskit"}
        self.columns[name] = column | {"owner": client_id}

    def answer(self, redirect, member, assignment="", column="", course="c1", key="", claims=()):
        """Return the form that the LMS posts to the tool, after the tool's redirect to it."""
        asked, now = dict(parse_qsl(urlsplit(redirect).query)), int(time.time())
        grades = {"scope": SCOPES, "lineitems": f"{self.url}/columns?type_id=4"}
        body = {
            **{name: member[name] for name in ("name", "email") if name in member},
            **{"iss": self.url, "aud": asked["client_id"], "sub": member["user_id"]},
            **{"iat": now, "exp": now + 60, "nonce": asked["nonce"]},
            f"{CLAIM}version": "1.3.0",
            f"{CLAIM}message_type": "LtiResourceLinkRequest",
            f"{CLAIM}deployment_id": "d1",
            f"{CLAIM}roles": member["roles"],
            f"{CLAIM}resource_link": {"id": "link"},
            f"{CLAIM}context": {"id": course, "title": "Shopping <101>"},
            f"{CLAIM}custom": {"assignment": assignment},
            f"{CLAIM}lis": {"person_sourcedid": member.get("lis_person_sourcedid", "")},
            "https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice": {
                "context_memberships_url": f"{self.url}/members"
            },
            "https://purl.imsglobal.org/spec/lti-ags/claim/endpoint": grades
            | ({"lineitem": self.columns[column]["id"]} if column else {}),
        } | dict(claims)
        body = {name: value for name, value in body.items() if value is not None}
        token = jwt.encode(body, signing_key(key or self.key), "RS256", {"kid": self.key})
        return {"state": asked["state"], "id_token": token}

    def shown(self, column="sums"):
        return {user: one[0] for (name, user), one in self.grades.items() if name == column}

    def _admit(self):
        self.calls.append(request.path)
        if (reply := self.before()) or request.path in ("/keys", "/token"):
            return reply
        request.client_id = self.tokens.get(request.authorization.token) or abort(401)
        if request.path.startswith("/columns") and request.args["type_id"] != "4":
            abort(400)
        return None

    def _keys(self):
        key = jwt.algorithms.RSAAlgorithm.to_jwk(signing_key(self.key).public_key(), as_dict=True)
        return {"keys": [key | {"kid": self.key}]}

    def _token(self):
        audience = D2L_AUDIENCE if self.like == "d2l" else f"{self.url}/token"
        assertion = request.form["client_assertion"]
        client_id = jwt.decode(assertion, self.tool_key, ["RS256"], audience=audience)["sub"]
        self.tokens[token := secrets.token_hex(12)] = client_id
        return {"access_token": token, "expires_in": 3600}

    def _members(self):
        start = int(request.args.get("From", 0))
        more = f'<{self.url}/members?From={start + 50}>; rel="next"'
        headers = {"Link": more} if self.members[start + 50 :] else {}
        return {"members": self.members[start : start + 50]}, headers

    def _columns(self):
        return [one for one in self.columns.values() if one["owner"] == request.client_id]

    def _column(self, name):
        column = self.columns.get(name) or abort(404)
        return column if column["owner"] == request.client_id else abort(403)

    def _results(self, name):
        most = self._column(name)["scoreMaximum"]
        shown = self.shown(name).items()
        return [{"userId": user, "resultScore": n, "resultMaximum": most} for user, n in shown]

    def _score(self, name):
        column, score = self._column(name), request.get_json(force=True)
        place, stamp = (name, score["userId"]), datetime.fromisoformat(score["timestamp"])
        if not any(one["user_id"] == score["userId"] for one in self.members):
            return {"error": "This user is not a student here."}, 422
        if last := self.stamps.get(place):
            if self.like == "moodle" and int(stamp.timestamp()) <= int(last.timestamp()):
                return "", 409
            if stamp < last:
                return {"error": "The timestamp is before the last one."}, 400
        self.stamps[place] = stamp
        self.posted.append(score)
        if self.like == "canvas":
            self.attempts_used += score.get(CANVAS, {}).get("new_submission", True)
        share = score["scoreGiven"] / score["scoreMaximum"]
        share = min(share, 1) if self.like in ("moodle", "d2l") else share
        self.grades[place] = round(share * column["scoreMaximum"], 5), score.get("comment")
        if score["gradingProgress"] != "FullyGraded":
            del self.grades[place]
        return "", 200
