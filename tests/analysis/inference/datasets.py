import tensorflow as tf

rows = tf.data.Dataset.from_tensor_slices(tf.zeros([6, 3]))  #: rows: dataset of symbolic tensor float32 (3,)
loose = rows.batch(4)  #: loose: dataset of symbolic tensor float32 (None, 3)
whole = rows.batch(2, drop_remainder=True)  #: whole: dataset of symbolic tensor float32 (2, 3)
ids = tf.SparseTensor([[0, 1]], [7], [2, 2])  #: ids: sparse tensor int32 (2, 2)
