"""Trains a small convolutional network on the emulator: python tinygrad_convnet.py [TARGET]"""

import sys

import numpy as np
from tinygrad import Context, Tensor, TinyJit, nn

import wavec.tinygrad


def train(steps=5):
    """Learns which quarter of a noisy image is bright, on tinygrad's default device. Returns the losses."""
    random = np.random.default_rng(0)
    labels = np.arange(16, dtype=np.int32) % 4
    pixels = np.eye(4)[labels].reshape(-1, 1, 2, 2).repeat(5, 2).repeat(5, 3) + random.normal(0, 0.3, (16, 1, 10, 10))
    images, targets = Tensor(pixels.astype(np.float32)), Tensor(labels)

    Tensor.manual_seed(0)
    convolution, linear = nn.Conv2d(1, 4, 3), nn.Linear(4 * 4 * 4, 4)
    optimiser = nn.optim.SGD(nn.state.get_parameters([convolution, linear]), lr=0.2)

    @TinyJit
    def step():
        optimiser.zero_grad()
        loss = linear(convolution(images).relu().max_pool2d().flatten(1)).sparse_categorical_crossentropy(targets)
        loss.backward()
        return loss.realize(*optimiser.schedule_step())

    with Context(TRAINING=1):
        return [step().item() for _ in range(steps)]


if __name__ == "__main__":
    wavec.tinygrad.install(emulate=sys.argv[1] if len(sys.argv) > 1 else "gfx1100")
    print("losses:", *(f"{loss:.6f}" for loss in train()))
