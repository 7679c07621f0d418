import pytest
import torch

from agent.convolutions import Convolution


@pytest.mark.parametrize(("channels", "width"), [(4, 20), (1, 20), (3, 8), (4, 21)])
def test_bytes_convolve_as_their_numbers_do(channels, width):
    torch.manual_seed(0)
    pictures = torch.randint(256, (2, channels, 17, width), dtype=torch.uint8)
    layer = Convolution(channels, 5, 8, 4)
    expected = torch.nn.Conv2d.forward(layer, pictures.float())
    torch.testing.assert_close(layer.of_bytes(pictures, torch.float32), expected, rtol=0, atol=1e-3)
