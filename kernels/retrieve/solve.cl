/* Solves normal equations of up to four unknowns in place: `matrix` is lost, and `vector` becomes the
 * solution. */
INLINE void solve(float matrix[4][4], float vector[4], int count)
{
    for (int pivot = 0; pivot < count; pivot++)
        for (int row = pivot + 1; row < count; row++) {
            float factor = matrix[row][pivot] / matrix[pivot][pivot];
            for (int column = pivot + 1; column < count; column++)
                matrix[row][column] -= factor * matrix[pivot][column];
            vector[row] -= factor * vector[pivot];
        }
    for (int row = count - 1; row >= 0; row--) {
        for (int column = row + 1; column < count; column++)
            vector[row] -= matrix[row][column] * vector[column];
        vector[row] /= matrix[row][row];
    }
}
