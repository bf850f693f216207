"""Host Open edX's LTI views, with stand-ins for the course and the users that they ask about.

It runs in Open edX's own environment, and prints its address once it is ready.
"""

import sys
from socketserver import ThreadingMixIn
from types import SimpleNamespace
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

import django
from django.conf import settings


class Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


server = Server(("127.0.0.1", 0), Quiet)
URL, COURSE = f"http://localhost:{server.server_port}", "course-v1:Made+Up+2026"
APPS = ["auth", "contenttypes", "rest_framework", "config_models", "lti_consumer"]
settings.configure(
    SECRET_KEY="for the tests",
    ALLOWED_HOSTS=["localhost"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=[f"django.contrib.{name}" for name in APPS[:2]] + APPS[2:],
    MIGRATION_MODULES=dict.fromkeys(APPS),
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{sys.argv[1]}/edx"}},
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
    MIDDLEWARE=["edx_django_utils.cache.middleware.RequestCacheMiddleware", "__main__.with_user"],
    DEBUG_PROPAGATE_EXCEPTIONS=True,
    STATIC_URL="/static/",
    USAGE_ID_PATTERN=r"(?P<usage_id>[^/]+)",
    LMS_ROOT_URL=URL,
    PLATFORM_NAME="Made-up edX",
)
django.setup()

# ruff: noqa: E402
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse, JsonResponse
from django.urls import include, path
from django.utils.html import format_html
from lti_consumer import api, models, utils
from lti_consumer.data import Lti1p3LaunchData
from lti_consumer.plugin import compat

NAMES = {"teacher": "Teacher", "s1": "One", "s2": "Two", "s3": "Three"}
USERS = {
    number: {
        "id": number,
        "login": login,
        "name": f"Made-up {name}",
        "email": f"{login}@example.edu",
        "roles": ["instructor" if login == "teacher" else "student"],
    }
    for number, (login, name) in enumerate(NAMES.items(), start=1)
}
grades = {}
block = SimpleNamespace(
    weight=1,
    display_name="Week 1",
    has_score=True,
    scope_ids=SimpleNamespace(usage_id="week1"),
    is_past_due=lambda: False,
    max_score=lambda: 1,
    set_user_module_score=lambda user, share, _, comment: grades.update({user: [share, comment]}),
)
compat.load_enough_xblock = compat.load_block_as_user = lambda _: block
compat.user_has_studio_write_access = lambda *_: True
compat.get_user_from_external_user_id = lambda external: external.removeprefix("edx-")
compat.get_course_members = lambda _: {number: dict(user) for number, user in USERS.items()}
compat.merge_course_forum_roles = lambda *_: None
compat.batch_get_or_create_externalids = lambda _: {
    number: SimpleNamespace(external_user_id=f"edx-{user['login']}")
    for number, user in USERS.items()
}
# With this limit, the class list of four has two pages.
models.get_lti_nrps_context_membership_url = lambda number: (
    f"{utils.get_lti_nrps_context_membership_url(number)}?limit=2"
)


def with_user(view):
    def answer(request):
        request.user = None
        return view(request)

    return answer


def add(request):
    url, key = request.POST["url"], request.POST["public_key"]
    passport = models.Lti1p3Passport.objects.create(
        lti_1p3_tool_public_key=key, lti_1p3_tool_keyset_url="" if key else f"{url}/lti/keys"
    )
    models.LtiConfiguration.objects.create(
        version="lti_1p3",
        config_store="CONFIG_ON_DB",
        location="block-v1:Made+Up+2026+type@lti_consumer+block@week1",
        lti_1p3_passport=passport,
        lti_1p3_oidc_url=f"{url}/lti/login",
        lti_1p3_launch_url=f"{url}/lti/launch",
        lti_advantage_deep_linking_launch_url=f"{url}/lti/pick",
        lti_advantage_deep_linking_enabled=True,
        lti_advantage_enable_nrps=True,
    )
    models.CourseAllowPIISharingInLTIFlag.objects.create(course_id=COURSE, enabled=True)
    details = {
        "issuer": URL,
        "client_id": passport.lti_1p3_client_id,
        "deployments": "1",
        "login_url": utils.get_lms_lti_launch_link(),
        "token_url": utils.get_lms_lti_access_token_link(passport.passport_id),
        "keys_url": utils.get_lms_lti_keyset_link(passport.passport_id),
    }
    return JsonResponse(details)


def unit(request, login):
    """Show the block in a frame, with the user's grade. `?pick` shows Studio's deep linking."""
    user = next(user for user in USERS.values() if user["login"] == login)
    configuration = models.LtiConfiguration.objects.get()
    launch = Lti1p3LaunchData(
        user["id"],
        user["roles"][0],
        configuration.config_id,
        str(configuration.location),
        external_user_id=f"edx-{login}",
        name=user["name"],
        email=user["email"],
        context_id=COURSE,
        context_title="Shopping",
    )
    if "pick" in request.GET:
        address = api.get_lti_1p3_launch_start_url(launch, deep_link_launch=True)
    else:
        address = api.get_lti_1p3_content_url(launch)
    grade = f"{grades[login][0]:.0%}" if login in grades else "none"
    page = '<p id="grade">{}</p><iframe src="{}" width="700" height="400"></iframe>'
    return HttpResponse(format_html(page, grade, address))


urlpatterns = [
    path("api/", include("lti_consumer.plugin.urls")),
    path("add", add),
    path("unit/<login>", unit),
    path("grades", lambda _: JsonResponse(grades)),
]
call_command("migrate", run_syncdb=True, verbosity=0, skip_checks=True)
server.set_app(get_wsgi_application())
print(URL, flush=True)
server.serve_forever()
