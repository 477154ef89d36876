import keras

image = keras.Input((8, 8, 3))  #: image: KerasTensor float32 (None, 8, 8, 3)
ids = keras.Input((5,), dtype="int32")  #: ids: KerasTensor int32 (None, 5)
size = image.shape[1]  #: size: 8
dense = keras.layers.Dense(4)  #: dense: layer keras.layers.Dense
model = keras.Model(image, dense(image))  #: model: model keras.Model


def head(features):  #: features: unknown; features: likely KerasTensor
    return keras.Model(features, keras.layers.Dense(2)(features))
