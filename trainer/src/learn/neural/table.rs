//! A matrix of examples on the training device, which may be larger than one device buffer.

use super::layers::tensor;
use super::primitives::get_max_tensor_values;
use burn::tensor::{Device, Int, Tensor};

/// Holds one tensor for each range of columns, so that every row index is valid in all of them.
pub struct DeviceTable {
    column_blocks: Vec<Tensor<2>>,
}

impl DeviceTable {
    /// Uploads `values`, which are `row_count` rows in row-major order.
    pub fn new(values: &[f32], row_count: usize, device: &Device) -> Self {
        let block_width = (get_max_tensor_values(device) / row_count).max(1);
        Self::with_block_width(values, row_count, block_width, device)
    }

    fn with_block_width(
        values: &[f32],
        row_count: usize,
        block_width: usize,
        device: &Device,
    ) -> Self {
        let column_count = values.len() / row_count;
        let upload_block = |start: usize| {
            let columns = start..start + block_width.min(column_count - start);
            let mut block = Vec::with_capacity(row_count * columns.len());
            for row in values.chunks_exact(column_count) {
                block.extend_from_slice(&row[columns.clone()]);
            }
            tensor(block, [row_count, columns.len()], device)
        };
        Self { column_blocks: (0..column_count).step_by(block_width).map(upload_block).collect() }
    }

    pub fn device(&self) -> Device {
        self.column_blocks[0].device()
    }

    /// Gathers the rows at `indices`.
    pub fn select_rows(&self, indices: &Tensor<1, Int>) -> Tensor<2> {
        let select = |block: &Tensor<2>| block.clone().select(0, indices.clone());
        match &self.column_blocks[..] {
            [only] => select(only),
            blocks => Tensor::cat(blocks.iter().map(select).collect(), 1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::layers::values;
    use super::*;

    #[test]
    fn selected_rows_do_not_depend_on_the_block_width() {
        let device = Device::flex();
        let matrix = Vec::from_fn(4 * 5, |index| index as f32);
        let indices = tensor(vec![3.0, 0.0, 3.0], [3], &device).int();
        let expected = [&matrix[15..], &matrix[..5], &matrix[15..]].concat();
        for block_width in 1..=6 {
            let table = DeviceTable::with_block_width(&matrix, 4, block_width, &device);
            assert_eq!(table.column_blocks.len(), 5_usize.div_ceil(block_width));
            assert_eq!(values(table.select_rows(&indices)), expected, "width {block_width}");
        }
    }
}
