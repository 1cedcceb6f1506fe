"""A run's environment: the packages, home, caches and git history that each of its workspaces is given."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, Field, ValidationInfo, model_validator

from activities.sandbox.toolchains import matching
from loopwright.domain.proof.rounds import Snapshot

# A folder with more files is mounted, where that can be done, instead of being copied. A mount is not free:
# at the end of each command that has one, the kernel writes out all that is pending on the whole disk.
MOST_FILES_COPIED = 200
# Builds delete these to start afresh, which nothing can do to a mount point. So they are always copied.
BUILD_FOLDERS = (
    *(
        "build",
        "_build",
        "builddir",
        "cmake-build-*",
        "target",
        "dist",
        "out",
        "bin",
        "obj",
        "lib",
        "esm",
        "cjs",
    ),
    *("gen", "generated", "__generated__", ".nuxt", ".svelte-kit", "*.egg-info", "__pycache__"),
)
BUILD_MARKS = "CMakeCache.txt build.ninja"


def _where_it_is_now(path: Path, info: ValidationInfo) -> Path:
    """Rebases a stored path onto the run's present folder, in case the data folder has been moved."""
    run_folder: Path | None = info.context
    if not run_folder or run_folder.name not in path.parts:
        return path
    return run_folder.joinpath(*path.parts[path.parts.index(run_folder.name) + 1 :])


StoredPath = Annotated[Path, AfterValidator(_where_it_is_now)]


class EnvironmentPath(BaseModel, frozen=True):
    """A file or folder that workspaces get as an overlay mount or a copy, so the original never changes."""

    layers: tuple[StoredPath, ...]  # the original, then what was written on top of it while mounted
    is_mounted: bool = True

    @classmethod
    def of(cls, original: Path) -> Self:
        return cls(layers=(original,), is_mounted=is_large(original) and not is_build(original))

    def under(self, layer: Path) -> Self:
        return self.model_copy(update={"layers": (*self.layers, layer)})


class History(BaseModel, frozen=True):
    """A bare repository whose `tip` holds the baseline."""

    folder: StoredPath
    tip: str
    read_at: int  # seconds since 1970


class Environment(BaseModel, frozen=True):
    """Its `products` are the paths in the project that were installed or generated, such as `.venv`."""

    folder: StoredPath  # holds what the run has made for it
    baseline: Snapshot = ""
    manifests: Snapshot = ""  # the baseline, as approved installs have changed it
    history: History | None = None
    # Installed files name the project's folder and the home, so a workspace is shown at the same paths.
    # Where that cannot be done, the files are copied with the workspace's own paths in their place.
    project_at: Path
    home_at: Path | None = None

    products: dict[str, EnvironmentPath] = Field(default_factory=dict)  # by their paths in the project
    home: EnvironmentPath | None = None
    # The person's package caches. Symlinks in `home` lead to them.
    caches: dict[Path, EnvironmentPath] = Field(default_factory=dict)
    readable: tuple[Path, ...] = ()  # interpreters and mirrors that the rest refers to
    withheld: tuple[str, ...] = ()  # git-ignored paths of the person's that are not provided

    # What the checks built on the baseline, so that later ones need not start cold.
    warmed_by: tuple[str, ...] = ()
    builds: dict[str, StoredPath] = Field(default_factory=dict)  # by their places in a workspace
    # Workspaces whose paths appear inside `builds`, and are rewritten on copying.
    built_at: tuple[Path, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, saved: Any, info: ValidationInfo) -> Any:
        if not (isinstance(saved, dict) and "origin" in saved):
            return saved
        origin = Path(saved["origin"])
        products = {
            path: EnvironmentPath.of(_where_it_is_now(origin, info) / path) for path in saved["products"]
        }
        return {"folder": origin, "project_at": origin, "products": products}

    def holding(self, mark: str) -> list[str]:
        """The products that hold a file of this name, the shallowest first."""
        found = (path for path, entry in self.products.items() if (entry.layers[0] / mark).exists())
        return sorted(found, key=lambda path: path.count("/"))

    def product_with(self, path: str) -> str | None:
        """The product that is this path, or a folder above it."""
        return next(
            (each for each in map(str, (path, *PurePath(path).parents)) if each in self.products), None
        )

    def provides(self, path: str) -> bool:
        """Whether `path` comes from the environment and not from the work.

        In a mounted folder every path does. In a copied one, only those that the original has.
        """
        if not (product := self.product_with(path)):
            return False
        entry = self.products[product]
        return entry.is_mounted or os.path.lexists(entry.layers[0] / PurePath(path).relative_to(product))

    def copying(self, paths: Iterable[str]) -> Self:
        """With the products that hold these paths as copies, never as mounts."""
        copied = {
            product: self.products[product].model_copy(update={"is_mounted": False})
            for product in set(map(self.product_with, paths))
            if product
        }
        return self.model_copy(update={"products": self.products | copied})


def can_be_recorded(path: str) -> bool:
    """An environment is stored as JSON, which has no way to spell a name that is not UTF-8."""
    return path.encode(errors="replace").decode() == path


def is_empty(path: Path) -> bool:
    """A folder with no files but bytecode, which outlasts its source."""
    inside = (each for each in path.rglob("*") if each.parent.name != "__pycache__")
    is_folder = path.name != "__pycache__" and not path.is_symlink() and path.is_dir()
    return (
        is_folder
        and os.access(path, os.R_OK)
        and all(each.is_dir() and not each.is_symlink() for each in inside)
    )


def is_build(folder: Path) -> bool:
    return any(map(folder.match, BUILD_FOLDERS)) or bool(matching(folder, BUILD_MARKS))


def is_large(path: Path) -> bool:
    if path.is_symlink() or not path.is_dir():
        return False
    return any(number > MOST_FILES_COPIED for number, _ in enumerate(path.rglob("*")))
