"""The parts from which other environments are built, and their rendering."""

from p13env.engine.stepping import CARDS_LEFT, ILLEGAL, SCORE, SUCCESS, TERMINATED, TRUNCATED
from p13env.envs.batch import GameBatch, StepOutputs
from p13env.envs.renderer import Renderer
from p13env.envs.settings import MAX_EPISODE_STEPS, EnvSettings, check_settable
from p13env.render.scene import RENDER_FPS, RENDER_MODES
from p13env.render.text import draw_text

__all__ = [
    "CARDS_LEFT",
    "ILLEGAL",
    "MAX_EPISODE_STEPS",
    "RENDER_FPS",
    "RENDER_MODES",
    "SCORE",
    "SUCCESS",
    "TERMINATED",
    "TRUNCATED",
    "EnvSettings",
    "GameBatch",
    "Renderer",
    "StepOutputs",
    "check_settable",
    "draw_text",
]
