"""Published problems with hidden states: python -m benchmarks.hard_problems FOLDER [SEEDS] [NAME ...]"""

import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import pycc_widgets as pw
from benchmarks.scoring import row, warm_up
from pycc_widgets.study import Trial

# A trial's result on a problem, in words.
Judge = Callable[[Trial], str]

_GATES = "I = {g}*a*r*(V + 88.357); a' = {k1}*(1 - a) - {k2}*a; r' = {k4}*(1 - r) - {k3}*r"
HERG = _GATES.format(g="p9", k1="p1*exp(p2*V)", k2="p3*exp(-p4*V)", k3="p5*exp(p6*V)", k4="p7*exp(-p8*V)")
HERG_FREE = _GATES.format(g="g", k1="k1(V)", k2="k2(V)", k3="k3(V)", k4="k4(V)")
POSITIVE_RATES = tuple(f"k{at} is positive" for at in range(1, 5))
STEADY = ("a starts steady", "r starts steady")
BOUC_WEN = "m*y'' + c*y' + k*y + z = u; z' = h(y', z)"
DRIVES = "x''' + a2*x'' + a1*x' + g(x) = f(u); tf*y' + y = abs(x)"

_EPO = "1.25e-7*exp(-Epo_degradation_BaF3*t)*k_phos"
# Each PEtab problem: its folder, skeleton, starts, and the best known negative log-likelihood.
PETAB = {
    "Perelson": (
        "Perelson_Science1996",
        "Tstar' = 3.9e-7*11000*Vin - delta*Tstar; Vin' = -c*Vin; Vni' = 480*delta*Tstar - c*Vni;"
        "V = log(Vin + Vni)/log(10)",
        {"Tstar": 15061.32075, "Vin": 1860000, "Vni": 0},
        222.281,
    ),
    "Boehm": (
        "Boehm_JProteomeRes2014",
        f"A' = -{_EPO}*(2*A^2 + A*B) + 0.45/1.4*(2*k_exp_homo*nAA + k_exp_hetero*nAB);"
        f"B' = -{_EPO}*(2*B^2 + A*B) + 0.45/1.4*(2*k_exp_homo*nBB + k_exp_hetero*nAB);"
        f"AA' = {_EPO}*A^2 - k_imp_homo*AA; AB' = {_EPO}*A*B - k_imp_hetero*AB;"
        f"BB' = {_EPO}*B^2 - k_imp_homo*BB; nAA' = 1.4/0.45*k_imp_homo*AA - k_exp_homo*nAA;"
        "nAB' = 1.4/0.45*k_imp_hetero*AB - k_exp_hetero*nAB; nBB' = 1.4/0.45*k_imp_homo*BB - k_exp_homo*nBB;"
        "pSTAT5A_rel = (100*AB + 21.4*AA)/(AB + 0.107*A + 0.214*AA);"
        "pSTAT5B_rel = (100*AB + 178.6*BB)/(0.893*B + AB + 1.786*BB);"
        "rSTAT5A_rel = (100*AB + 10.7*A + 21.4*AA)/(2*AB + 0.107*A + 0.214*AA + 0.893*B + 1.786*BB)",
        {"A": 143.8668, "B": 63.7332, **dict.fromkeys(("AA", "AB", "BB", "nAA", "nAB", "nBB"), 0)},
        138.222,
    ),
    "Crauste": (
        "Crauste_CellSystems2017",
        "Naive' = -mu_N*Naive - delta_NE*Naive*P;"
        "EarlyEffector' = delta_NE*Naive*P + EarlyEffector*(rho_E*P - mu_EE*EarlyEffector - delta_EL);"
        "LateEffector' = delta_EL*EarlyEffector"
        " - LateEffector*(mu_LL*LateEffector + mu_LE*EarlyEffector + delta_LM);"
        "Memory' = delta_LM*LateEffector; P' = P*(rho_P*P - mu_PE*EarlyEffector - mu_PL*LateEffector - mu_P)",
        {"Naive": 8090, "EarlyEffector": 0, "LateEffector": 0, "Memory": 0, "P": 1},
        190.457,
    ),
}


def herg(folder: Path) -> tuple[pw.Recording, pw.Recording]:
    """The sine-wave protocol, for training, and the action-potential protocol."""
    tables = (pd.read_csv(folder / "herg" / f"{name}.csv") for name in ("train_sine", "test_ap"))
    training, test = (pw.Recording(table).mask(keep="keep") for table in tables)
    return training, test


def bouc_wen(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    training, test = (pd.read_csv(folder / "bouc_wen" / f"{n}_multisine.csv") for n in ("train", "test"))
    return training, test.iloc[300:]


def drives(folder: Path) -> tuple[list[pd.DataFrame], list[pd.DataFrame]]:
    training, test = (
        [pd.read_csv(folder / "ced" / f"{part}_{at}.csv") for at in (1, 2)] for part in ("train", "test")
    )
    return training, test


def petab(folder: Path, name: str) -> pw.Study:
    """With the problem's bounds and starts, and its likelihood: plain noise, of stated size in Crauste's."""
    title, skeleton, starts, _ = PETAB[name]
    long, limits = (
        pd.read_csv(folder / "petab" / title / f"{part}_{title}.tsv", sep="\t")
        for part in ("measurementData", "parameters")
    )
    long = long.assign(signal=long["observableId"].str.replace(r"observable_|task.*_", "", regex=True))
    table, sigma = long.pivot(index="time", columns="signal", values="measurement"), {}
    if name == "Perelson":
        table = np.log10(table)
    if name == "Crauste":
        sigma = {signal: f"{signal}_sd" for signal in table}
        table = table.join(
            long.pivot(index="time", columns="signal", values="noiseParameters").add_suffix("_sd")
        )
    study = pw.Study(skeleton, pw.Recording(table.reset_index(), time="time", sigma=sigma))
    free = limits[(limits["estimate"] == 1) & ~limits["parameterId"].str.startswith("sd_")]
    study.assume(
        "noise is plain",
        *(f"{state}(0) = {value}" for state, value in starts.items()),
        *(f"{row.lowerBound} < {row.parameterId} < {row.upperBound}" for row in free.itertuples()),
    )
    return study


def negative_log_likelihood(name: str, trial: Trial) -> float:
    """As PEtab defines it, from the trial's residuals."""
    recording, total = trial.data[0], 0.0
    for signal, errors in trial.residuals[0].drop(columns="t").items():
        seen = np.isfinite(recording.values(signal))
        errors = errors.to_numpy()[seen]
        sigma = recording.frame[f"{signal}_sd"][seen] if name == "Crauste" else np.sqrt(np.mean(errors**2))
        total += np.sum(np.log(2 * np.pi * sigma**2) + (errors / sigma) ** 2) / 2
        if name == "Perelson":  # the density of V, rather than of its logarithm
            total += np.sum(np.log(10 ** recording.values(signal)[seen] * np.log(10)))
    return float(total)


def _herg(folder: Path, skeleton: str, *hypotheses: str) -> tuple[pw.Study, Judge]:
    training, test = herg(folder)
    study = pw.Study(skeleton, training)
    study.assume(*hypotheses)
    return study, lambda trial: f"{trial.simulate(test).rmse['I']:.4f} nA"


def _bouc_wen(folder: Path) -> tuple[pw.Study, Judge]:
    training, test = bouc_wen(folder)
    return pw.Study(BOUC_WEN, training), lambda trial: f"{trial.simulate(test).rmse['y']:.2g} m"


def _drives(folder: Path) -> tuple[pw.Study, Judge]:
    training, tests = drives(folder)

    def judge(trial: Trial) -> str:
        errors = (f"{trial.simulate(test, window=10).rmse['y']:.3f}" for test in tests)
        return f"{' and '.join(errors)} (score {trial.score:.0f})"

    study = pw.Study(DRIVES, training)
    study.assume("g is odd")
    return study, judge


def _petab(folder: Path, name: str) -> tuple[pw.Study, Judge]:
    return petab(folder, name), lambda trial: f"{negative_log_likelihood(name, trial):.2f}"


PROBLEMS = {
    "hERG": lambda folder: _herg(folder, HERG, *STEADY),
    "hERG-free-steady": lambda folder: _herg(folder, HERG_FREE, *POSITIVE_RATES, *STEADY),
    "hERG-free": lambda folder: _herg(folder, HERG_FREE, *POSITIVE_RATES),
    "Bouc-Wen": _bouc_wen,
    "drives": _drives,
    **{name: partial(_petab, name=name) for name in PETAB},
}


def main(folder: str = "data", seeds: str = "5", *chosen: str) -> None:
    if not Path(folder, "petab").exists():
        print(f"Skipped: the data are not in {folder}.")
        return
    warm_up()
    row("Problem", "Seed", "Result", "Status", "Starts", "CPU time (s)")
    for name, seed in product(chosen or PROBLEMS, range(int(seeds))):
        (study, judge), began = PROBLEMS[name](Path(folder)), time.process_time()
        trial = study.fit(seed=seed)
        seconds = time.process_time() - began
        row(name, seed, judge(trial), trial.status, trial.fit.starts, f"{seconds:.1f}")
        if name == "Bouc-Wen" and seed == 0:
            row(name, seed, study.find_formulas("h")[0].hypothesis, "", "", "")


if __name__ == "__main__":
    main(*sys.argv[1:])
