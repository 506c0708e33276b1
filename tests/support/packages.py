"""A package that looks installed to a process with its folder in PYTHONPATH."""


def add_entry_point(folder, group, name, target):
    package = folder / f"{name}-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(f"[{group}]\n{name} = {target}\n")
