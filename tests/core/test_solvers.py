"""The NumPy solvers and the fast kernels, against each other and against SciPy."""

import numpy as np
import pytest
from scipy.optimize import lsq_linear, minimize

from cairn.core import Scene, theory
from cairn.core.query.inspector import Inspector
from cairn.core.theory import Problem, direct, gauss_seidel, jacobi, pgs, read_rows, sequential_impulses
from cairn.core.theory.rows import rows_of
from cairn.scenes.parts import ball, cube, ground
from cairn.tests.core.theory_scenes import random_chain, random_stacks


def by_scipy(problem):
    """The QP ½ λᵀ K λ - λᵀ rhs as bounded least squares. The ridge picks one λ where K is singular."""
    root = np.linalg.cholesky(problem.K + 1e-11 * np.diag(problem.K.diagonal()))
    bounds = problem.lower, problem.upper
    return lsq_linear(root.T, np.linalg.solve(root, problem.rhs), bounds, method="bvls", tol=1e-15, max_iter=2000).x


def random_problem(seed, rows=14, freedoms=24):
    random = np.random.default_rng(seed)
    J, kind = random.normal(size=(rows, freedoms)), random.integers(3, size=rows)
    K = J / random.uniform(0.5, 5, freedoms) @ J.T
    return Problem(K, random.normal(size=rows), np.array([-np.inf, 0, -0.05])[kind], np.where(kind == 2, 0.05, np.inf))


@pytest.mark.parametrize("seed", range(8))
def test_the_matrix_solvers_agree_with_scipy(seed):
    problem = random_problem(seed)
    expected = by_scipy(problem)
    assert 0 < np.count_nonzero(np.isclose(expected, [problem.lower, problem.upper])) < len(expected)
    for impulse in direct(problem), pgs(problem, 300), jacobi(problem, 2000, relaxation=0.4):
        assert impulse == pytest.approx(expected, abs=1e-7)
        assert problem.residual(impulse) < 1e-7
    assert gauss_seidel(problem, 400) == pytest.approx(np.linalg.solve(problem.K, problem.rhs), abs=1e-6)


def test_one_sweep_is_the_textbook_splitting():
    full = random_problem(0)
    problem, start = Problem(full.K, full.rhs), np.linspace(-1, 1, 14)
    excess = problem.K @ start - problem.rhs
    assert jacobi(problem, 1, start=start) == pytest.approx(start - excess / problem.K.diagonal())
    assert gauss_seidel(problem, 1, start=start) == pytest.approx(start - np.linalg.solve(np.tril(problem.K), excess))


@pytest.mark.parametrize(("impulse", "residual"), [((2, 0), 0), ((1.5, 0), 1), ((2, 0.25), 1), ((2, -0.5), 2)])
def test_the_residual_measures_each_kkt_condition(impulse, residual):
    assert Problem(np.diag([2, 4]), [4, -1], lower=0).residual(impulse) == residual


@pytest.mark.parametrize("scene", [random_stacks(1, friction=0.6), random_chain(1), random_chain(2)])
def test_sequential_impulses_and_matrix_pgs_give_the_same_iterates(scene):
    rows = read_rows(scene)
    problem, start = rows.problem(), np.random.default_rng(0).uniform(0, 0.01, len(rows.kind))
    iterates = [pgs(problem, sweeps, start=start) for sweeps in (1, 2, 3, 10)]
    assert np.abs(np.diff(iterates, axis=0)).max(1).min() > 1e-5
    for sweeps, expected in zip((1, 2, 3, 10), iterates):
        assert sequential_impulses(rows, sweeps, start=start) == pytest.approx(expected, rel=1e-9, abs=1e-13)


def assert_same_motion(rows, impulse, expected, share):
    """Redundant rows can share a load in many ways, but the velocities are unique."""
    velocity = rows.velocity_after(expected)
    assert rows.velocity_after(impulse) == pytest.approx(velocity, abs=share * np.abs(velocity - rows.velocity).max())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("build", [random_stacks, random_chain])
@pytest.mark.parametrize("is_exact", [True, False], ids=["exact", "sweeps"])
def test_the_fast_kernels_agree_with_scipy(build, seed, is_exact):
    inspector = Inspector.held_at(build(seed))
    rows = rows_of(inspector, inspector.begin_step())
    world = inspector.world
    solved = world["batches"][: world["batch_count"]]
    if not is_exact:  # as if the exact solve had been found too dear, and each island had a contact
        world["islands"]["is_cold"], world["islands"]["futile"], world["islands"]["constraints"] = False, -1, 10**6
    for _ in range(1 if is_exact else 40):  # each starts warm from the last, as steps do
        impulse = inspector.solve_step()
    assert (solved["is_exact"] == is_exact).all()
    assert (world["slot_errors"]["change"] > 0).any() != is_exact
    assert_same_motion(rows, impulse, by_scipy(rows.problem()), 2e-3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("build", [lambda seed: random_stacks(seed, height=1), random_chain])
def test_the_matrix_solvers_agree_with_scipy_on_scenes(build, seed):
    rows = read_rows(build(seed))
    problem = rows.problem()
    expected = by_scipy(problem)
    assert_same_motion(rows, direct(problem), expected, 1e-6)
    assert_same_motion(rows, pgs(problem, 500), expected, 1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_with_friction_the_kernels_and_the_direct_solve_meet_the_kkt_conditions(seed):
    rows = read_rows(random_stacks(seed, friction=0.7))
    problem = rows.problem()
    impulse, untouched = direct(problem), problem.residual(np.zeros_like(rows.impulse))
    assert problem.residual(impulse) < 1e-7 * untouched
    assert problem.residual(rows.impulse) < 0.02 * untouched


def by_scipy_with_cones(problem, loads):
    """Coulomb's law holds where λ minimises the QP within the very balls that its own normal rows give."""
    cones = np.flatnonzero(problem.friction > 0).reshape(-1, 3)
    pressing = np.bincount(problem.patch, np.where(problem.friction == 0, loads, 0))
    radii = (problem.friction * pressing[problem.patch])[cones[:, 0]]
    unit = np.abs(loads).max()
    result = minimize(
        lambda x: (x @ problem.K @ x / 2 - x @ problem.rhs / unit, problem.K @ x - problem.rhs / unit),
        np.zeros(len(loads)),
        jac=True,
        method="SLSQP",
        bounds=np.column_stack([problem.lower, problem.upper]) / unit,
        constraints={"type": "ineq", "fun": lambda x: (radii / unit) ** 2 - np.square(x[cones]).sum(1)},
        options={"maxiter": 2000, "ftol": 1e-14},
    )
    return result.x * unit


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("friction", [0.3, 0.9])
def test_with_friction_the_kernels_and_the_direct_solve_agree_with_scipy(seed, friction):
    rows = read_rows(random_stacks(seed, friction=friction, height=1))
    problem = rows.problem()
    for impulse, share in (rows.impulse, 0.02), (direct(problem), 1e-4):
        assert_same_motion(rows, impulse, by_scipy_with_cones(problem, impulse), share)


def test_the_direct_solve_holds_a_mass_ratio_that_pgs_cannot():
    bodies = [ground(), cube(1, (0, 0, 0.5)), cube(1, (0, 0, 1.5), mass=1e5)]
    rows = read_rows(Scene(bodies=bodies))
    falling = rows.velocity[2, 2]
    assert np.abs(rows.velocity_after(direct(rows.problem()))).max() < 1e-6 * -falling
    assert rows.velocity_after(pgs(rows.problem(), 50))[2, 2] < 0.9 * falling


def test_rows_are_in_si_units():
    hit = ball(0.5, (0, 0, 0.5), mass=4, velocity=(0, 0, -3), linear_damping=0)
    rows = read_rows(Scene(bodies=[hit, ground()], gravity=(0, 0, 0)))
    assert rows.kind.tolist() == ["CONTACT", "FRICTION", "FRICTION", "FRICTION"]
    assert rows.J[0, :6] == pytest.approx([0, 0, 1, 0, 0, 0], abs=1e-6)
    assert rows.K.diagonal() == pytest.approx([1 / 4, 3.5 / 4, 3.5 / 4, 0], abs=1e-6)  # 1/m + r²/I = 3.5/m
    assert rows.impulse == pytest.approx([12, 0, 0, 0], abs=1e-3)
    assert rows.friction[1:] == pytest.approx(0.49)


def test_rows_can_be_read_later_on_even_if_the_bodies_have_come_to_rest():
    scene = Scene(bodies=[ground(), cube(1, (0, 0, 0.7), mass=2)])
    assert len(read_rows(scene).kind) == 0
    rows = read_rows(scene, frame=40)
    assert rows.impulse[rows.kind == "CONTACT"].sum() == pytest.approx(-2 * rows.velocity[1, 2], rel=1e-3)
    assert rows.velocity[1, 2] < 0


def test_an_empty_scene_has_nothing_to_solve():
    scene = Scene(frames=2)
    assert direct(read_rows(scene).problem()).shape == (0,)
    assert theory.loads(scene).is_converged and theory.separate(scene).stuck == ()
    assert theory.simulate_textbook(scene).position.shape == (3, 0, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Problem(np.eye(2), [1, 2, 3]), "K must be"),
        (lambda: Problem(np.eye(2), [1, np.nan]), "finite"),
        (lambda: Problem(np.eye(2), [1, 2], 1, 0), "lower bound"),
        (lambda: Problem(np.eye(2), [1, 2], patch=0, friction=0.5), "threes"),
        (lambda: direct(Problem([[1, 2], [2, 1]], [1, 2])), "semidefinite"),
        (lambda: pgs(random_problem(0), -1), "iterations"),
        (lambda: read_rows(Scene(), frame=-1), "frame"),
        (lambda: theory.simulate_textbook(Scene(), steps=0), "steps"),
        (lambda: theory.simulate_textbook(Scene(), beta=2), "beta"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
