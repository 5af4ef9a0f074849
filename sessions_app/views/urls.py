from django.urls import URLPattern, URLResolver, include, path
from django.views.generic import RedirectView

from . import (
    account,
    autopilot,
    button,
    conversation,
    costs,
    demo,
    folds,
    imports,
    injection,
    language,
    memory,
    messages,
    notes,
    overview,
    pins,
    record_files,
    records,
    search,
    sessions,
    settings,
    storage,
    triage,
)

account_patterns = [
    path("", account.page, name="account"),
    path("tokens/new/", account.create_token, name="create-token"),
    path("tokens/<int:token_id>/revoke/", account.revoke_token, name="revoke-token"),
    path("password/", account.change_password, name="change-password"),
    path("sign-out/", account.sign_out, name="sign-out"),
]

overview_patterns = [
    path("", overview.tab, name="overview"),
    path("chart.json", overview.chart, name="request-chart"),
    path("newest/", overview.newest, name="newest-request"),
    path("schema/", overview.schema, name="schema"),
    path("suggestion/", overview.suggestion, name="suggestion"),
    path("message/<int:item>/", overview.message, name="past-message"),
]

record_patterns = [
    path("", records.tab, name="records"),
    path("new/", records.create, name="create-record"),
    path("clear/", records.clear, name="clear-records"),
    path("clear/undo/", records.restore_cleared, name="restore-records"),
    path("import/", record_files.upload, name="import-records"),
    path("export.md", record_files.download, {"extension": "md"}, name="export-md"),
    path("export.json", record_files.download, {"extension": "json"}, name="export-json"),
    path("<int:record_id>/edit/", records.edit, name="edit-record"),
    path("<int:record_id>/move/", records.move, name="move-record"),
    path("<int:record_id>/delete/", records.delete, name="delete-record"),
    path("<int:record_id>/restore/", records.restore, name="restore-record"),
    path("<int:record_id>/pin/", pins.pin, name="pin"),
]

message_patterns = [
    path("", messages.message, name="message"),
    path("<int:item>.json", messages.raw, name="raw-message"),
    path("<int:item>/", messages.show, name="show-message"),
    path("<int:item>/parts/", messages.parts, name="message-parts"),
    path("<int:item>/parts/<int:index>/", messages.more_text, name="more-text"),
    path("<int:item>/trim/", messages.trim, name="trim-message"),
    path("<int:item>/protect/", messages.protect, name="protect-message"),
    path("<int:item>/record/", messages.record, name="record-message"),
]

fold_patterns = [
    path("", folds.queue, name="queue-fold"),
    path("preview/", folds.preview, name="preview-fold"),
    path("compact/", folds.compact, name="compact"),
    path("figures/", folds.figures, name="fold-figures"),
    path("<int:edit_id>/", folds.detail, name="fold"),
    path("<int:edit_id>/card/", folds.card, name="fold-card"),
    path("<int:edit_id>/group/", folds.group, name="fold-group"),
    path("<int:edit_id>/originals/", folds.originals, name="fold-originals"),
    path("<int:edit_id>/cancel/", folds.cancel, name="cancel-fold"),
    path("<int:edit_id>/undo/", folds.undo_fold, name="undo-fold"),
]

autopilot_patterns = [
    path("", autopilot.tab, name="autopilot"),
    path("compare/", autopilot.compare, name="compare"),
    path("chart.json", autopilot.chart, name="comparison-chart"),
    path("triage/", triage.dry_run, name="dry-run"),
    path("triage/figures/", triage.figures, name="triage-figures"),
    path("triage/apply/", triage.apply, name="apply-triage"),
]

export_patterns = [
    path("openai.json", imports.download, {"target": "openai-chat"}, name="export-openai"),
    path("anthropic.json", imports.download, {"target": "anthropic"}, name="export-anthropic"),
    path("view.md", imports.download, {"target": "md"}, name="export-markdown"),
    path("handoff.md", imports.download, {"target": "handoff"}, name="export-handoff"),
    path("handoff/", imports.handoff, name="show-handoff"),
]

memory_patterns = [
    path("", memory.tab, name="memory"),
    path("hits/", search.hits, name="search-hits"),
    path("notes/new/", notes.create, name="create-note"),
    path("notes/edit/", notes.edit, name="edit-note"),
    path("notes/delete/", notes.delete, name="delete-note"),
    path("windows/new/", memory.new_window, name="new-window"),
    path("windows/withdraw/", memory.withdraw, name="withdraw-window"),
    path("windows/<int:window_id>/", memory.handoff, name="handoff"),
]

session_patterns: list[URLPattern | URLResolver] = [
    path("", overview.tab, name="session"),
    path("overview/", include(overview_patterns)),
    path("delete/", sessions.delete, name="delete-session"),
    path("records/", include(record_patterns)),
    path("conversation/", conversation.tab, name="conversation"),
    path("conversation/rows/", conversation.rows, name="rows"),
    path("message/", include(message_patterns)),
    path("folds/", include(fold_patterns)),
    path("autopilot/", include(autopilot_patterns)),
    path("export/", include(export_patterns)),
    path("injection/", injection.tab, name="injection"),
    path("injection/text/", injection.save_text, name="save-text"),
    path("memory/", include(memory_patterns)),
    path("settings/window/", settings.window_size, name="window-size"),
    path("settings/", settings.save, name="save-settings"),
    path("switch/", settings.switch, name="switch-management"),
    path("pins/", pins.listing, name="pins"),
    path("pins/<int:record_id>/room/", pins.make_room, name="make-room"),
    path("demo-step/", demo.run_step, name="demo-step"),
]

# Where a name appears twice, reversing it with a session's key gives that session's address.
urlpatterns = [
    path("", sessions.home, name="home"),
    path("connect/", sessions.connect, name="connect"),
    path("import/", imports.page, name="import"),
    path("import/file/", imports.bring, name="import-file"),
    path("import/folders/", imports.keep_current, name="keep-current"),
    path("import/folders/stop/", imports.stop, name="stop-folder"),
    path("demo/", demo.start, name="start-demo"),
    path("language/", language.choose, name="choose-language"),
    path("pins/", pins.listing, name="pins"),
    path("text-cost/", injection.text_cost, name="text-cost"),
    path("pins/<int:record_id>/edit/", records.edit, name="edit-pin"),
    path("pins/<int:record_id>/unpin/", pins.unpin, name="unpin"),
    path("pins/<int:record_id>/limit/", pins.limit, name="limit-pin"),
    path("pins/<int:record_id>/move/", pins.move, name="move-pin"),
    path("records/clear/", records.clear, name="clear-records"),
    path("records/clear/undo/", records.restore_cleared, name="restore-records"),
    path("costs/", costs.page, name="costs"),
    path("costs/export/", costs.export, name="export-costs"),
    path("costs/replay/", costs.replay, name="replay-costs"),
    path("storage/", storage.page, name="storage"),
    path("storage/backups/<str:name>/delete/", storage.delete_backup, name="delete-backup"),
    path("search/", search.page, name="search"),
    path("search/hits/", search.hits, name="search-hits"),
    path("settings/", settings.page, name="settings"),
    path("settings/save/", settings.save, name="save-settings"),
    path("switch/", settings.switch, name="switch-management"),
    path("account/", include(account_patterns)),
    path("button.js", button.script, name="button-script"),
    path("button/status", button.status),
    path("button/open/", button.enter),
    path("button/session/", button.await_session, name="await-session"),
    path("button/sign-in/", button.share_sign_in),
    path("launches/<slug:launch>/", sessions.launched, name="launched"),
    path("sessions/", RedirectView.as_view(pattern_name="home")),
    path("sessions/<str:key>/", include(session_patterns)),
]
