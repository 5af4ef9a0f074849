"""One name means one thing, and one module has each job."""

import ast
from collections import Counter

from sessions_app.api import api
from tests.server import CHECKOUT

STANDING = ("status", "in_force")


def test_search_is_documented_with_its_own_answer():
    schema = api.get_openapi_schema()
    for path in ("/api/v1/search", "/api/v1/sessions/{key}/search"):
        answer = schema["paths"][path]["get"]["responses"][200]["content"]["application/json"]
        name = answer["schema"]["$ref"].rpartition("/")[2]
        assert "next_cursor" in schema["components"]["schemas"][name]["properties"]


def test_no_two_classes_share_a_name():
    """The API's docs keep one schema for each name, and most classes can end up in an answer."""
    modules = (CHECKOUT / "sessions_app").rglob("[a-z]*.py")
    bodies = (ast.parse(module.read_text("utf-8")).body for module in modules)
    names = Counter(node.name for body in bodies for node in body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []


def test_only_the_lifecycle_says_where_an_edit_stands():
    def sets_status(node):
        if isinstance(node, ast.Call):
            writes = ast.unparse(node.func).rpartition(".")[2] in ("update", "create", "Edit")
            return writes and any(keyword.arg in STANDING for keyword in node.keywords)
        stored = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        return stored and node.attr in STANDING

    modules = (CHECKOUT / "sessions_app").rglob("*.py")
    trees = {module: ast.parse(module.read_text("utf-8")) for module in modules}
    setters = [path.name for path, tree in trees.items() if any(map(sets_status, ast.walk(tree)))]
    assert setters == ["lifecycle.py"]
