"""The linear-chain conditional random field of TensorFlow Addons (Lafferty et al. 2001)."""

from typing import Any

import tensorflow as tf


def _forward_scores(potentials: Any, transitions: Any, lengths: Any, reduce: Any) -> Any:
    """For each step, example and tag, the paths that end there, joined by `reduce`. It stands still past the end."""

    def advance(scores: Any, step: Any) -> Any:
        moved = potentials[:, step] + reduce(scores[:, :, None] + transitions, 1)
        return tf.where(((step > 0) & (step < lengths))[:, None], moved, scores)

    return tf.scan(advance, tf.range(tf.shape(potentials)[1]), potentials[:, 0])


def crf_log_likelihood(inputs: Any, tag_indices: Any, sequence_lengths: Any, transition_params: Any = None) -> Any:
    inputs, tags, lengths = (
        tf.convert_to_tensor(inputs),
        tf.cast(tag_indices, "int32"),
        tf.cast(sequence_lengths, "int32"),
    )
    if transition_params is None:
        transition_params = tf.Variable(
            tf.keras.initializers.GlorotUniform()([inputs.shape[2]] * 2), name="transitions"
        )
    transitions, counts = (
        tf.cast(transition_params, inputs.dtype),
        tf.sequence_mask(lengths, tf.shape(tags)[1], inputs.dtype),
    )
    moves = tf.gather_nd(transitions, tf.stack([tags[:, :-1], tags[:, 1:]], -1))
    score = tf.reduce_sum(tf.gather(inputs, tags, batch_dims=2) * counts, 1) + tf.reduce_sum(moves * counts[:, 1:], 1)
    total = tf.reduce_logsumexp(_forward_scores(inputs, transitions, lengths, tf.reduce_logsumexp)[-1], 1)
    return score - total * counts[:, 0], transitions


def crf_decode(potentials: Any, transition_params: Any, sequence_length: Any) -> Any:
    """The best tags, and their score."""
    potentials, lengths = tf.convert_to_tensor(potentials), tf.cast(sequence_length, "int32")
    transitions = tf.cast(transition_params, potentials.dtype)
    scores = _forward_scores(potentials, transitions, lengths, tf.reduce_max)

    def back(later: Any, step: Any) -> Any:
        onward = tf.where((step + 1 < lengths)[:, None], tf.gather(tf.transpose(transitions), later), 0)
        return tf.argmax(scores[step] + onward, 1, "int32")

    tags = tf.transpose(tf.scan(back, tf.range(tf.shape(potentials)[1]), tf.zeros_like(lengths), reverse=True))
    tags *= tf.sequence_mask(lengths, tf.shape(tags)[1], "int32")
    return tf.ensure_shape(tags, potentials.shape[:2]), tf.reduce_max(scores[-1], 1)


def viterbi_decode(score: Any, transition_params: Any) -> Any:
    tags, best = crf_decode(tf.convert_to_tensor(score)[None], transition_params, [len(score)])
    return tags[0].numpy().tolist(), best[0].numpy()
