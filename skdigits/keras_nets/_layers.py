"""A quicker form of one of Keras's layers."""

from typing import Any

from skdigits.keras_nets._runtime import keras, tf


@keras.saving.register_keras_serializable("skdigits")
class BatchNormalization(keras.layers.BatchNormalization):
    """Keras's layer, trained with one fused kernel in place of many small ones."""

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        if not (training and self.trainable and len(inputs.shape) == 4):
            return super().call(inputs, training=training, mask=mask)
        outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            inputs, self.gamma, self.beta, epsilon=self.epsilon
        )
        for moving, new in ((self.moving_mean, mean), (self.moving_variance, variance)):
            moving.value.assign_sub((moving.value - new) * (1 - self.momentum))
        return outputs
