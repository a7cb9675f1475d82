"""The dashboard's paths. All need a sign-in unless marked, and those under admin/ an admin."""

from django.urls import URLPattern, URLResolver, include, path

from studio.dashboard.console import (
    all_credentials,
    bulk,
    ceilings,
    clients,
    fonts,
    models,
    people,
    policy,
    servers,
    status,
    tools,
)
from studio.dashboard.console import credits as grants
from studio.dashboard.views import (
    account_links,
    activity,
    connections,
    credentials,
    credits,
    generations,
    keys,
    links,
    overview,
    pausing,
    preview,
    try_model,
)

_credential = [
    path("", credentials.detail, name="credential"),
    path("rename/", credentials.rename, name="credential-rename"),
    path("narrow/", credentials.narrow, name="credential-narrow"),
    path("narrow-to-use/", credentials.narrow_to_use, name="credential-narrow-to-use"),
    path("add-tools/", credentials.add_tools, name="credential-add-tools"),
    path("revoke/", credentials.revoke, name="credential-revoke"),
    path("pause/", pausing.pause, name="credential-pause"),
    path("resume/", pausing.resume, name="credential-resume"),
    path("rotate/", keys.rotate, name="key-rotate"),
    path("end-overlap/", keys.end_overlap, name="key-end-overlap"),
]

_generation = [
    path("", generations.detail, name="generation"),
    path("card/", generations.card, name="generation-card"),
    path("output/", generations.output, name="generation-output"),
    path("thumbnail/", generations.thumbnail, name="generation-thumbnail"),
    path("cancel/", generations.cancel, name="generation-cancel"),
    path("delete/", generations.delete, name="generation-delete"),
]

_person = [
    path("", people.detail, name="admin-person"),
    path("ceiling/", ceilings.set_own, name="admin-person-ceiling"),
    path("credits/", grants.grant, name="admin-person-credits"),
    path("correct-credits/", grants.correct, name="admin-person-correct"),
    path("role/", people.change_role, name="admin-person-role"),
    path("reset-password/", people.reset_password, name="admin-person-reset-password"),
    path("reset-second-factor/", people.reset_second_factor, name="admin-person-reset-factor"),
    path("deactivate/", people.deactivate, name="admin-person-deactivate"),
    path("reactivate/", people.reactivate, name="admin-person-reactivate"),
]

_server = [
    path("", servers.detail, name="admin-server"),
    path("review/", tools.review, name="admin-server-review"),
    path("sync/", servers.sync, name="admin-server-sync"),
    path("settings/", servers.settings, name="admin-server-settings"),
    path("remove/", servers.remove, name="admin-server-remove"),
]

_admin: list[URLPattern | URLResolver] = [
    path("", status.status, name="admin-status"),
    path("credentials/", all_credentials.listing, name="admin-credentials"),
    path("credentials/revoke/", bulk.change_many, {"change": bulk.REVOKE}, name="admin-revoke"),
    path("credentials/pause/", bulk.change_many, {"change": bulk.PAUSE}, name="admin-pause"),
    path("credentials/resume/", bulk.change_many, {"change": bulk.RESUME}, name="admin-resume"),
    path("people/", people.listing, name="admin-people"),
    path("people/invite/", people.invite, name="admin-invite"),
    path("people/<int:person_id>/", include(_person)),
    path("clients/", clients.listing, name="admin-clients"),
    path("clients/new/", clients.register, name="admin-client-new"),
    path("clients/pin/", clients.pin, name="admin-client-pin"),
    path("clients/<int:client_id>/edit/", clients.edit, name="admin-client-edit"),
    path("clients/<int:client_id>/block/", clients.block, name="admin-client-block"),
    path("clients/<int:client_id>/unblock/", clients.unblock, name="admin-client-unblock"),
    path("clients/<int:client_id>/unpin/", clients.unpin, name="admin-client-unpin"),
    path("servers/", servers.listing, name="admin-servers"),
    path("servers/new/", servers.add, name="admin-server-new"),
    path("servers/import/", servers.import_file, name="admin-server-import"),
    path("server/<slug:server_name>/", include(_server)),
    path("tools/<str:tool_name>/", tools.detail, name="admin-tool"),
    path("models/", models.listing, name="admin-models"),
    path("models/new/<str:engine>/", models.add, name="admin-model-new"),
    path("model/<slug:model_id>/", models.edit, name="admin-model"),
    path("model/<slug:model_id>/test/", models.test, name="admin-model-test"),
    path("model/<slug:model_id>/remove/", models.remove, name="admin-model-remove"),
    path("fonts/", fonts.listing, name="admin-fonts"),
    path("fonts/<slug:font_id>/remove/", fonts.remove, name="admin-font-remove"),
    path("activity/", activity.listing, {"everyone": True}, name="admin-activity"),
    path("activity/export/", activity.download, {"everyone": True}, name="admin-activity-export"),
    path("settings/", policy.settings, name="admin-settings"),
    path("settings/ceiling/", ceilings.set_default, name="admin-ceiling"),
]

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("setup", account_links.setup, name="setup"),
    path("welcome", account_links.welcome, name="welcome"),
    path("keys/", keys.listing, name="keys"),
    path("keys/new/", keys.create, name="key-new"),
    path("credentials/<slug:credential_id>/", include(_credential)),
    path("connections/", connections.listing, name="connections"),
    path("connect/", connections.connect, name="connect"),
    path("links/", links.listing, name="links"),
    path("links/<slug:server_name>/", links.link, name="link"),
    path("links/<slug:server_name>/unlink/", links.unlink, name="unlink"),
    path("links/<slug:server_name>/<slug:issuer_hash>/", links.finish, name="link-finish"),
    path("preview/", preview.tester, name="preview"),
    path("preview/matrix/", preview.matrix, name="preview-matrix"),
    path("preview/compare/", preview.compare, name="preview-compare"),
    path("preview/tools/<str:tool_name>/", preview.definition, name="preview-tool"),
    path("preview/list/", preview.list_result, name="preview-list"),
    path("generations/", generations.gallery, name="generations"),
    path("generations/newer/", generations.newer, name="generations-newer"),
    path("generations/new/", try_model.try_model, name="generation-new"),
    path("generations/<uuid:generation_id>/", include(_generation)),
    path("credits/", credits.ledger, name="credits"),
    path("activity/", activity.listing, name="activity"),
    path("activity/export/", activity.download, name="activity-export"),
    path("admin/", include(_admin)),
]
