"""The path for a GPU, on a device that the CPU imitates as far as its rules go."""

import threading

import pytest
import torch
from torch.overrides import TorchFunctionMode

import pycc_widgets as pw
from pycc_widgets.fitting.runtime import run_to_end
from tests.systems import duffing, fit

GPU = torch.device("cuda")


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl


def tensors(items):
    for item in items:
        if isinstance(item, list | tuple):
            yield from tensors(item)
        elif isinstance(item, torch.Tensor):
            yield item


def placed(result):
    if type(result) in (list, tuple):
        return type(result)(map(placed, result))
    return result.as_subclass(OnDevice) if type(result) is torch.Tensor else result


class ImitatedDevice(TorchFunctionMode):
    """Its tensors don't turn into arrays, and mix with none of the host's but indices and single numbers."""

    operations = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        if kwargs.get("device") in ("cuda", GPU):
            return placed(function(*args, **kwargs | {"device": "cpu"}))
        if name == "to" and args[1:] == (GPU,):
            return placed(args[0])
        given = list(tensors([*args, *kwargs.values()]))
        if not any(isinstance(tensor, OnDevice) for tensor in given):
            return function(*args, **kwargs)
        if function == torch.Tensor.device.__get__:
            return GPU
        if name == "cpu":
            return args[0].as_subclass(torch.Tensor)
        assert name not in ("numpy", "__array__"), "a device's tensor was read as an array"
        strays = [t for t in given if not isinstance(t, OnDevice) and t.ndim and t.is_floating_point()]
        assert not strays, f"{name} mixes devices"
        self.operations += 1
        return placed(function(*args, **kwargs))


@pytest.mark.parametrize(
    "slip",
    [lambda there: there.numpy(), lambda there: there * torch.ones(2), lambda there: (2 * there)[0].numpy()],
)
def test_the_imitation_catches_slips(slip):
    with ImitatedDevice(), pytest.raises(AssertionError):
        slip(torch.ones(2, device="cuda"))


LARGE = "f is neural with layers 20 20"
DEEP = {"method": "pinn", "optimizer": "adam", "trajectory_layers": (6, 6)}


@pytest.mark.parametrize(
    ("skeleton", "sentences", "settings"),
    [
        ("x'' + c*x' + f(x) = F(t - d)", [LARGE, "f is odd", "c varies by run", "d ~ 0.1"], {}),
        (
            "x'' + g(x') + f(x) = F",
            [LARGE, "f(1) = 1", "g is dissipative", "x(start) = 0"],
            {"method": "pinn"},
        ),
        (
            "x'' + f(x, x') + g(x) = F",
            ["g(z) = k*abs(z)^1.5*sign(z) + b*heaviside(z)", "f is positive"],
            DEEP,
        ),
        ("x' = v; v' = F - f(x)", [LARGE, "v^2/2 + V(x) is conserved", "V is spline"], DEEP),
    ],
)
def test_a_device_gives_what_the_cpu_gives(skeleton, sentences, settings):
    runs, settings = [duffing(0.01)[:400:8], duffing(0.01)[400:800:8]], settings | {"steps": 12}
    study = pw.Study(skeleton, runs)
    study.assume(*sentences)
    with ImitatedDevice() as device:  # a mode holds for one thread, so this is no job
        found = run_to_end(study.request(device="cuda", **settings).train(threading.Event())).fit
    expected = study.fit(**settings).fit
    assert device.operations > 100
    assert found.method == expected.method == settings.get("method", "derivative")
    assert found.parameters.weights == pytest.approx(expected.parameters.weights, rel=1e-9)


def test_error_bars_need_no_gradient_mode():
    first, second = (
        fit("F = a*x + f(t)", duffing(0.01)[:400:8], "f is linear", "f(0) = 1") for _ in range(2)
    )
    with torch.no_grad():
        stderr = first.scalars["a"].stderr
    assert stderr == second.scalars["a"].stderr
