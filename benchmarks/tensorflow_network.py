"""The paper's network in TensorFlow 2.18, its own framework, as the peer of the speed benchmarks.

Needs only TensorFlow. Run as a script, with a data file and a precision policy, it trains an epoch for each line of
standard input, and prints the wall and CPU seconds that it took.
"""

import sys
import time

import numpy as np
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers

BATCH, FILTERS, TASK, CONFOUNDER, FRAMES = 32, (256, 128, 64), 32, 20, 16


def activation():
    return [layers.BatchNormalization(momentum=0.9), layers.LeakyReLU(0.2)]


def dense(*widths, dropout=0.0):
    blocks = [[layers.Dense(width), layers.LeakyReLU(0.2), layers.Dropout(dropout)] for width in widths]
    return [layer for block in blocks for layer in block[: 3 if dropout else 2]]


def single(values):
    """Losses are worked out in float32 under either policy."""
    return tf.cast(values, tf.float32)


class Trainer:
    """Takes standardised `x` (recordings, steps, channels), class numbers, and humidity (recordings, steps, traces)."""

    def __init__(self, channels, steps, classes, learning_rate=3e-4, loss_weights=(1.0, 1.5, 0.3), traces=1):
        lengths = [-(-steps // 2**depth) for depth in range(4)]
        encoder = [keras.Input((steps, channels))]
        decoder = [keras.Input((TASK + CONFOUNDER,)), layers.Dense(lengths[3] * 64), layers.Reshape((lengths[3], 64))]
        for filters in FILTERS:
            encoder += [layers.Conv1D(filters, 3, 2, "same", use_bias=False), *activation()]
        for depth, filters in ((2, 128), (1, 256), (0, channels)):
            decoder += [*activation(), layers.Conv1DTranspose(filters, 3, 2, "same", use_bias=depth == 0)]
            decoder += [layers.Cropping1D((0, lengths[depth] % 2))] * (lengths[depth] % 2)
        stride = -(-steps // FRAMES)
        stretch = [layers.Reshape((FRAMES, 256 // FRAMES)), layers.Conv1DTranspose(traces, stride, stride)]
        self.encoder = keras.Sequential([*encoder, layers.Flatten(), layers.Dense(TASK + CONFOUNDER)])
        self.decoder = keras.Sequential(decoder)
        self.head = keras.Sequential([keras.Input((TASK,)), *dense(256, 128, dropout=0.3), layers.Dense(classes)])
        self.adversary = keras.Sequential([keras.Input((TASK,)), *dense(128, 256), *stretch])
        self.optimisers = keras.optimizers.Adam(learning_rate), keras.optimizers.Adam(learning_rate)
        self.loss_weights, self.rng = loss_weights, np.random.default_rng(0)
        self.step = tf.function(self._step)
        self.logits = tf.function(lambda x: self.head(self.encoder(x)[:, :TASK]))

    def _step(self, x, y, weight, humidity):
        rebuild, task, reversal = self.loss_weights
        with tf.GradientTape() as tape:
            code = single(self.encoder(x, training=True))
            frozen = tf.stop_gradient(code[:, :TASK])
            reversed_code = frozen - reversal * (code[:, :TASK] - frozen)
            mean, variance = tf.nn.moments(reversed_code, 0)
            guess = single(self.adversary((reversed_code - mean) * tf.math.rsqrt(variance + 1e-5)))[:, : x.shape[1]]
            logits = single(self.head(code[:, :TASK], training=True))
            entropy = tf.nn.sparse_softmax_cross_entropy_with_logits(y, logits)
            loss = rebuild * tf.reduce_mean((single(self.decoder(code, training=True)) - x) ** 2)
            loss += task * tf.reduce_sum(weight * entropy) / tf.reduce_sum(weight)
            loss += tf.reduce_mean((guess - humidity) ** 2)
        main = self.encoder.trainable_weights + self.decoder.trainable_weights + self.head.trainable_weights
        players = [main, self.adversary.trainable_weights]
        for optimiser, gradient, player in zip(self.optimisers, tape.gradient(loss, players), players, strict=True):
            optimiser.apply(gradient, player)
        return loss

    def epoch(self, x, y, humidity):
        weight = (1 / np.bincount(y)[y]).astype(np.float32)
        for rows in np.resize(self.rng.permutation(len(x)), (-(-len(x) // BATCH), BATCH)):
            loss = self.step(x[rows], y[rows], weight[rows], humidity[rows])
        return float(loss)

    def predict(self, x):
        return self.logits(x).numpy().argmax(axis=1)


if __name__ == "__main__":
    keras.mixed_precision.set_global_policy(sys.argv[2])
    data = dict(np.load(sys.argv[1]))
    trainer = Trainer(data["x"].shape[2], data["x"].shape[1], int(data["y"].max()) + 1)
    print("ready", flush=True)
    for _ in sys.stdin:
        wall, cpu = time.perf_counter(), time.process_time()
        trainer.epoch(**data)
        print([time.perf_counter() - wall, time.process_time() - cpu], flush=True)
