import pytest
import torch

from agent.muon import Muon, orthogonalised


@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
def test_singular_values_come_near_one_and_their_vectors_stay(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    matrix = left @ torch.logspace(1, 3, 8).diag() @ right
    in_same_basis = left.T @ orthogonalised(matrix) @ right.T
    values = in_same_basis.diag()
    assert 0.65 < values.min() <= values.max() < 1.25
    torch.testing.assert_close(in_same_basis, values.diag(), rtol=0, atol=1e-3)


def test_it_steps_a_convolution_as_torchs_muon_steps_its_matrix():
    torch.manual_seed(0)
    weight = torch.randn(8, 4, 3, 3).contiguous(memory_format=torch.channels_last)
    start = weight.flatten(1).clone()
    matrix = torch.nn.Parameter(start.clone())
    ours = Muon({"weight": weight}, rate=0.1, momentum=0.8, decay=0.3, dtype=torch.float32)
    theirs = torch.optim.Muon([matrix], 0.1, 0.3, 0.8, adjust_lr_fn="match_rms_adamw")
    for gradient in torch.randn(4, *weight.shape):
        ours.step([gradient])
        matrix.grad = gradient.flatten(1).clone()
        theirs.step()
    assert (matrix - start).abs().mean() > 0.05
    torch.testing.assert_close(weight.flatten(1), matrix.detach(), rtol=0, atol=0.005)


def test_a_gradient_of_zero_moves_nothing():
    weight = torch.ones(3, 5)
    Muon({"weight": weight}, 0.1, 0.8, 0, torch.float32).step([torch.zeros(3, 5)])
    assert weight.equal(torch.ones(3, 5))
