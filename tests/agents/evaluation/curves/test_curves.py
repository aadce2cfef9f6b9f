import json
from pathlib import Path

import pytest
from helpers import DATA

from p13agents.evaluation.curves import read_curves
from p13env import TASKS, InputError

ANSWERS = json.loads((DATA / "curves/answers.json").read_text("utf-8"))
CAUSES = {
    "tensorboard-resumed.csv": "step 25,000 next to step 30,000.*resumed",
    "two-agents.csv": "'agent' has both 'dqn' and 'ppo'",
    "thousands.csv": r"Steps \(×1000\).*no unit",
    "seed-once.csv": "line 3: its 'seed' is empty",
    "tensorboard-iterations.csv": "'Step' may count something else than single moves",
}
RUNS = [[[0, 0.0], [2000, 0.25]], [[0, 0.0], [1000, 0.5]]]
CURVE = [[1000, 0.25], [2000, 0.5]]
MONITOR = '#{"t_start": 1.5, "env_id": "Pyramid13-v0"}\nr,l,t,is_success\n'


def read(text, name="curve.csv"):
    Path(name).write_text(text, "utf-8")
    return read_curves(name)


@pytest.mark.parametrize("name", ANSWERS)
def test_reference_files(name):
    if name in CAUSES:
        assert "refused" in ANSWERS[name]
        with pytest.raises(InputError, match=CAUSES[name]):
            read_curves(DATA / "curves" / name)
    else:
        assert read_curves(DATA / "curves" / name)[None] in ANSWERS[name]


@pytest.mark.parametrize(
    "text",
    [
        "seed,steps,win_rate\n1,0,0\n1,2000,0.25\n2,0,0\n2,1000,.5\n",
        "```csv\nseed,steps,win_rate\n1,0,0\n1,２０００,０．２５\n2,0,0\n2,1000,.5\n```",
        "My runs\n\nRun;Steps;Win rate (%)\na;2 000;25,0\na;0;0\nb;0;0\nb;1e3;50\n;;\n",
        'seed,eval/success_rate,time/total_timesteps\n1,0,0\n1,,5\n1,25%,"2,000"\n2,0,0\n2,0.5,1000.0',
        "|seed|steps|win %|\n|--|--:|--|\n|1|0|0|\n|2|0|0|\n|2|1000|50|\n|1|2000|25|",
        "Run,Run ID,metric,step,value\na,1f,win_rate,0,0\na,1f,loss,9,7\na,1f,win_rate,2000,0.25\n"
        "a,2e,win_rate,0,0\na,2e,win_rate,1000,0.5",
    ],
)
def test_curves_are_read_as_trainers_and_spreadsheets_write_them(text):
    Path("curve.csv").write_text(text, "utf-16")
    assert read_curves("curve.csv") == read_curves(RUNS) == {None: RUNS}


@pytest.mark.parametrize(
    "text",
    [
        "Wall time,Step,Value\n5.5,1000,0.25\n6.5,2000,0.5",
        "# steps,win_rate\n1.000000000000000000e+03,2.5e-01\n2.000000000000000000e+03,5.0e-01",
        ",global_step,charts/win_rate,win_rate_std\n0,1000,0.25,0.1\n1,2000,0.5,0.1",
        "Step,global_step,win_rate,steps_per_second\n7,1000,0.25,9\n19,2000,0.5,8",
        "global_step,fine-owl-3 - _step,fine-owl-3 - eval/win_rate,fine-owl-3 - eval/win_rate__MIN,"
        "fine-owl-3 - eval/win_rate__MAX\n1000,0,0.25,0.25,0.25\n2000,1,0.5,0.5,0.5",
        "step,tag,value\n1000,rollout/success_rate,0.1\n1000,eval/success_rate,0.25\n"
        "2000,eval/success_rate,0.5\n2000,train/loss,3",
        "done,date,timesteps_total,num_env_steps_sampled_lifetime,env_runners/win_rate_mean,hist\n"
        f'False,2025-01-01_10,1000,1000,0.25,"[{"1, " * 5000}\n2]"\n'
        "True,2025-01-01_11,2000,2000,0.5,",
        "epoch,step,env_steps,val_win_rate,loss\n0,9,1000,0.25,\n0,12,,,3.5\n1,19,2000,0.5,",
        "Win rate, by steps\nagent,steps,win_rate_pct\ndqn,1000,25\ndqn,1500,NA\ndqn,2000,50",
    ],
    ids=lambda text: text[:30],
)
def test_other_loggers(text):
    assert read(text) == {None: [CURVE]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,0.5", "header"),
        ("steps,win_rate\n1,45", "line 2.*from 0 to 1"),
        ("steps,win_rate\n1,nan", "no win rate"),
        ("steps,win_rate\n1,inf", "from 0 to 1"),
        ("steps,win_rate\n1,0.5\n1,0.4", "seed"),
        ("steps,win_rate\n1.000,0.5", "two ways"),
        ("steps,win_rate\n0.250,0.5", "not a whole number"),
        ("steps,win_rate\n1,0,5", "3 cells"),
        ('steps,win_rate,note\n1,0.5,"so\n2,0.6,', "quotation marks"),
        ("_step,win_rate\n40,0.5\n80,0.6", "'_step' may count something else"),
        ("Step,win_rate\n0,0.5\n1,0.6", "'Step' may count"),
        ("Step,Value\n10,0.1\n20,0.2\n30,0.3\n40,0.4", "'Step' may count"),
        ("global_step,win_rate\n5.0,0.1\n10.0,0.2", "'global_step' may count"),
        ("Step,a - win_rate,a - win_rate__MIN\n40,0.5,0.5", "may count"),
        ("epoch,step,val_win_rate\n0,49,0.5", "'step' may count"),
        ("step,frames,win_rate\n10,4000,0.5", "'step' or 'frames'"),
        ("trainer/global_step,win_rate\n49,0.5", "may count"),
        ("steps 1e6,win_rate\n1,0.5", "no unit"),
        ("steps (万),win_rate\n1,0.5", "no unit"),
        ("timesteps,env_steps,win_rate\n1,2,0.5", "could both be the steps"),
        ("steps,win_rate,win_rate\n1,0.5,0.6", "could both be the win rate"),
        ("steps,win_rate,win_rate.1\n1,0.5,0.6", "'win_rate.1' is not understood"),
        ("steps,1 - win rate\n1,0.5", "not understood"),
        ("steps,win rate (‰)\n1,0.5", "not understood"),
        ("steps,opponent/win_rate\n1,0.5", "not understood"),
        ("steps,a - win_rate,a - win_rate__MIN,b - win_rate,b - win_rate__MIN\n1,1,1,,", "runs"),
        ("key,step,value\nloss,100,0.5", "no column or metric is a win rate"),
        ("net,steps,win_rate\nmlp,1,0.1\nmlp,2,0.1\nlstm,3,0.5", "'net' has both"),
        ("lr,seed,steps,win_rate\n.1,1,1,0\n.1,1,2,0\n.2,2,1,1\n.2,2,2,1", "'lr' has both"),
        ("task,steps,win_rate\nhand2,1,0.1\n,2,0.2", "line 3: its 'task' is empty"),
        ("r,l,t\n1,30,0.1", "info_keywords"),
    ],
)
def test_a_doubtful_curve_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(("name", "encoding"), [("Renée", "cp1252"), ("我的模型", "gb18030")])
def test_a_curve_in_a_spreadsheets_code_page_is_read(name, encoding):
    text = f"run;steps;win_rate\r\n{name};1000;0,25\r\n{name};2000;0,5\r\n"
    Path("curve.csv").write_bytes(text.encode(encoding))
    assert read_curves("curve.csv") == {None: [CURVE]}


def test_one_early_point_does_not_make_moves_into_iterations():
    assert read("Step,Value\n0,0\n8,0\n900,0.5") == {None: [[[0, 0], [8, 0], [900, 0.5]]]}


def test_a_monitors_games_are_counted_in_hundreds():
    games = "0.5,30,0.1,False\n" * 100 + "1.5,10,0.2,True\n" * 125
    assert read(MONITOR + games) == {None: [[[3000, 0], [4000, 1], [4250, 1]]]}
    assert read(MONITOR + "1,30,1,True\n0,20,2,False", "0.monitor.csv") == {None: [[[50, 0.5]]]}
    with pytest.raises(InputError, match="just one of a run's environments"):
        read(MONITOR + games, "1.monitor.csv")


def test_a_files_own_tasks_outweigh_its_key():
    runs = read("env_id,steps,win_rate\nclassic,9,0.5\nPyramid13-Hand2-v0,9,0.1")
    assert runs == {TASKS[0]: [[[9, 0.5]]], TASKS[2]: [[[9, 0.1]]]}
    assert read_curves({"all": "curve.csv"}) == runs
    assert read_curves({"hand2": "curve.csv"}) == {TASKS[2]: [[[9, 0.1]]]}
    with pytest.raises(InputError, match="given for open2 are of Pyramid13-v0"):
        read_curves({"open2": "curve.csv"})


@pytest.mark.parametrize(
    ("points", "cause"),
    [([(0.5, 0.1), (1.5, 0.2)], "whole number"), ([(1, 0), (3, 0), (2, 0), (4, 0)], "order")],
)
def test_doubtful_points_are_refused(points, cause):
    with pytest.raises(InputError, match=cause):
        read_curves(points)
