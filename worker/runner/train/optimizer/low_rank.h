// Linear algebra on batches of thin matrices, Z = left right^T, in fp64.
//
// A GPU's QR and SVD take one matrix at a time. These work on the small Gram
// matrices, left^T left and right^T right, so that all the tall work is batched
// products. That squares condition numbers, which fp64 can afford: directions
// down to 1e-5 of the largest keep six digits.
#pragma once

#include "ATen/core/Tensor.h"

namespace temper::train {

// x^T x. [batch, n, k] to [batch, k, k]
at::Tensor Gram(const at::Tensor& x);

// The inverse of R in x = Q R, from the Gram matrix of x. x times it has
// orthonormal columns. Not finite if x lacks full rank.
at::Tensor InverseQrFactor(const at::Tensor& gram);

// The W for which left W right^T is Z with its singular values set to 1, or to
// 0 if they are below `threshold` times the largest.
at::Tensor MatrixSignCore(const at::Tensor& left_gram,
                          const at::Tensor& right_gram, double threshold);

// The best approximation of Z of a given rank is (left * to_left) (right *
// to_right)^T, in which each side has the square roots of the singular values.
struct Truncation {
  at::Tensor to_left;   // [batch, k, rank]
  at::Tensor to_right;  // [batch, k, rank]
};

// Makes the host wait for a GPU once, for the eigensolver's status.
Truncation Truncate(const at::Tensor& left_gram, const at::Tensor& right_gram,
                    int64_t rank);

}  // namespace temper::train
