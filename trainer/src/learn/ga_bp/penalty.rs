//! The path-norm penalty: the sum, over every path from an input through a hidden unit to the
//! output, of the squared product of its two weights.
//!
//! It limits the output's sensitivity to an input that hardly varied in training. It also prevents
//! large contributions of hidden units that cancel, which 8-bit weights cannot represent.

use super::network::Network;
use nalgebra::{DMatrix, DVector};

/// The penalty's coefficient for each input. The default is no penalty.
#[derive(Default)]
pub struct PathPenalty {
    pub coefficients: Vec<f64>,
}

impl PathPenalty {
    /// For each path, its coefficient and the indices of its input weight and its output weight.
    fn list_paths(&self, network: &Network) -> impl Iterator<Item = (f64, [usize; 2])> {
        let unit_count = network.hidden;
        let output_offset = network.layers().0.len();
        (0..self.coefficients.len() * unit_count).map(move |index| {
            (self.coefficients[index / unit_count], [index, output_offset + index % unit_count])
        })
    }

    /// The penalty of `network`, in the unit of the loss summed over the examples.
    pub fn evaluate(&self, network: &Network) -> f64 {
        let term = |(coefficient, indices): (f64, [usize; 2])| {
            let [input, output] = indices.map(|index| f64::from(network.weights[index]));
            coefficient * (input * output).powi(2)
        };
        self.list_paths(network).map(term).sum()
    }

    /// Adds the penalty's Gauss-Newton terms: `JᵀJ` to `curvature`, and `Jᵀr` to `gradient`.
    pub fn add_normal_equations(
        &self,
        network: &Network,
        curvature: &mut DMatrix<f64>,
        gradient: &mut DVector<f64>,
    ) {
        for (coefficient, indices) in self.list_paths(network) {
            let [input, output] = indices.map(|index| f64::from(network.weights[index]));
            let derivatives = [(indices[0], output), (indices[1], input)];
            for (row, row_derivative) in derivatives {
                gradient[row] += coefficient * row_derivative * input * output;
                for (column, column_derivative) in derivatives {
                    curvature[(row, column)] += coefficient * row_derivative * column_derivative;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::network::tests::teacher;
    use super::*;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let network = teacher().0;
        let penalty = PathPenalty { coefficients: vec![0.5, 2.0, 1.0] };
        let mut gradient = DVector::zeros(11);
        penalty.add_normal_equations(&network, &mut DMatrix::zeros(11, 11), &mut gradient);
        for (index, half_derivative) in gradient.iter().enumerate() {
            let [below, above] = [-0.125, 0.125].map(|step| {
                let mut moved = network.clone();
                moved.weights[index] += step;
                penalty.evaluate(&moved)
            });
            assert!(((above - below) / 0.25 - 2.0 * half_derivative).abs() < 1e-4, "{index}");
        }
    }
}
