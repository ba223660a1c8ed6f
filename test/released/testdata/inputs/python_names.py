"""Lists the exported names of the package in a folder. It reads source, so it needs no NumPy."""

import ast
import sys
from pathlib import Path


def statements(module):
    return ast.parse(Path(sys.argv[1], module + ".py").read_text()).body


def definition(module, name):
    for node in statements(module):
        if getattr(node, "name", None) == name:
            return node
        if isinstance(node, ast.ImportFrom) and node.level == 1 and node.module:
            for alias in node.names:
                if (alias.asname or alias.name) == name:
                    return definition(node.module, alias.name)
    return None


def describe_function(name, node):
    """Gives each parameter a line, so that only an optional one may be added."""
    args = node.args
    positional = args.posonlyargs + args.args
    defaults = [None] * (len(positional) - len(args.defaults)) + args.defaults
    places = [
        f"position {i}" + (" only" if a in args.posonlyargs else "")
        for i, a in enumerate(positional)
    ]
    places += ["keyword"] * len(args.kwonlyargs)
    required = []
    for arg, default, place in zip(
        positional + args.kwonlyargs, defaults + args.kw_defaults, places, strict=True
    ):
        print(f"{name}({arg.arg}) {place}" + (f" = {ast.unparse(default)}" if default else ""))
        if not default:
            required.append(arg.arg)
    for stars, arg in ("*", args.vararg), ("**", args.kwarg):
        if arg:
            print(f"{name}({stars})")
    decorators = "".join(f"@{ast.unparse(d)} " for d in node.decorator_list)
    print(f"{name} {decorators}function, requires ({', '.join(required)})")


def describe_class(name, node):
    print(name, "class")
    for base in node.bases:
        print(name, "extends", ast.unparse(base).partition("[")[0])
    for member in node.body:
        if isinstance(member, ast.FunctionDef) and (
            member.name[0] != "_" or member.name.endswith("__")
        ):
            describe_function(f"{name}.{member.name}", member)
    for part in ast.walk(node):
        is_assigned = isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store)
        if is_assigned and ast.unparse(part.value) == "self" and part.attr[0] != "_":
            print(f"{name}.{part.attr} attribute")


def exported(module):
    for node in statements(module):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            return ast.literal_eval(node.value)
    return []


for path in Path(sys.argv[1]).glob("*.py"):
    prefix = "allot" if path.stem == "__init__" else f"allot.{path.stem}"
    for export in exported(path.stem):
        found = definition(path.stem, export)
        if isinstance(found, ast.ClassDef):
            describe_class(f"{prefix}.{export}", found)
        elif found:
            describe_function(f"{prefix}.{export}", found)
