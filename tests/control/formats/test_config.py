import pytest

from kogen_control.building.recipes import Recipe
from kogen_control.common import Failure
from kogen_control.formats.config import Config


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".kogen").mkdir()

    def load(project, machine=None, provider="chatgpt"):
        (tmp_path / ".kogen/project.yaml").write_text(f"name: ship\nchecks: []\n{project}")
        if machine:
            (tmp_path / ".kogen/config.yaml").write_text(machine)
        return Config(str(tmp_path), provider)

    return load


def test_the_project_wins_over_the_machine_field_by_field(config):
    merged = config(
        "build: {wall_minutes: 2, roles: {builder: {effort: low}}}",
        "build: {budget_ms: 5, context_bytes: 20000, roles: {builder: {model: mine, effort: high}}}",
    )
    assert (str(merged.roles["builder"]), merged.budget_ms, merged.context_bytes) == ("mine/low", 120_000, 0)


def test_every_issue_is_reported(config):
    with pytest.raises(Failure) as raised:
        config("setup_outputs: [out, out/bin]\nsetup_inputs: [../x]\nbuild: {recipe: guess, plan_max_words: 299}")
    places = [line.split()[0] for line in raised.value.detail.splitlines()[1:]]
    assert places == ["setup_outputs", "setup_inputs", "build.recipe", "build.plan_max_words"]


def test_a_model_of_the_other_provider_is_refused(config):
    with pytest.raises(Failure, match="selected provider grok"):
        config("build: {roles: {planner: {model: gpt-6-luna}}}", provider="grok")


@pytest.mark.parametrize(
    ("build", "names"),
    [
        ("{}", "builder sol-medium sol-high"),
        ("{recipe: plan-shell}", "builder"),
        ("{recipe: ladder-diverse+edge, ladder: {max_rungs: 2}}", "builder sol-medium-raw"),
        (
            "{recipe: ladder-luna, ladder: {experimental_r4: true, repeat_from: null}}",
            "builder fresh-2 fresh-3 raw-request",
        ),
        (
            "{ladder: {experimental_r4: true, max_rungs: 6}}",
            "builder sol-medium sol-high raw-request sol-high-2 raw-request-2",
        ),
    ],
)
def test_the_rungs_of_a_recipe(config, build, names):
    assert [step.name for _, step in Recipe(config(f"build: {build}")).steps()] == names.split()
