/* The passes that only the way back has, on a GPU. */
#include "fused/gpu.cl"

#if REFLECTS
/* Writes every row. Those that are not recorded hold anything, but have no weight. */
kernel GROUP_SIZE void
fused_reflect(pass p, global const float2 *restrict field, global float2 *restrict returning,
              global const float2 *twiddles, global const float2 *restrict factors,
              global const float *restrict image_weights, global const float *restrict weights,
              global const float *restrict column_profile, global const float *restrict row_profile)
{
    local cell boxes[CELLS];
    own_twiddles own;
    line l = own_line(boxes, twiddles, &own);
    uint number = get_group_id(1) * LINES + get_local_id(0) % LINES;
    uint row = number - p.first_line, blocks_across = p.blocks_across;
    int first = get_group_id(2) * p.share, end = min(first + p.share, p.energy_count);
    for (int e = first; e < end; e++) {
        size_t energy = p.first_energy + e;
        wave v[OUTER];
        read_line(v, &p, l, field + (size_t)e * p.field_size + READ(number, l.item));
        if (ARRIVES)
            convolve(v, l, factors + energy * LENGTH);
        float row_weight =
            p.weight * weights[energy * p.channels] *
            (row_profile && row < (uint)p.line_count ? row_profile[energy * p.line_count + row] : 1);
        UNROLL for (int k = 0; k < OUTER; k++)
        {
            float weight = row_weight * (image_weights + number * LENGTH + l.item)[k * ITEMS];
            if (HAS_COLUMN_PROFILE && is_kept(&p, l, k))
                weight *= column_profile[(long)energy * p.keep_count + (l.item + k * ITEMS - p.keep_first)];
            v[k] = weight == 0 ? wave_of(0, 0) : wave_of(weight * v[k].x, -weight * v[k].y);
        }
        if (ARRIVES)
            convolve(v, l, factors + energy * LENGTH);
        global float2 *samples = returning + (size_t)e * p.field_size + WRITTEN(number, l.item);
        UNROLL for (int k = 0; k < OUTER; k++) if (is_inside(&p, l, k)) samples[k * WRITTEN(0, ITEMS)] = v[k];
    }
}
#else
/* One work-group takes all energies of its lines. */
kernel GROUP_SIZE void fused_gather(pass p, global const float2 *restrict returning,
                                    global const float2 *restrict held, global const float2 *twiddles,
                                    global const float2 *restrict arrival,
                                    global const float2 *restrict held_arrival,
                                    global const float *restrict maps,
                                    global const material *restrict materials, int wanted,
                                    global float *restrict target, long offset)
{
    local cell boxes[CELLS];
    own_twiddles own;
    line l = own_line(boxes, twiddles, &own);
    uint number = get_group_id(1) * LINES + get_local_id(0) % LINES, blocks_across = p.blocks_across;
    float sums[OUTER] = {0};
    for (int e = 0; e < p.energy_count; e++) {
        size_t energy = p.first_energy + e, start = (size_t)e * p.field_size + READ(number, l.item);
        global const material *own_materials = materials + p.first_material + energy * p.material_count;
        wave v[OUTER];
        read_line(v, &p, l, returning + start);
        if (ARRIVES)
            convolve(v, l, arrival + energy * LENGTH);
        transmit(v, &p, l, maps + number * LENGTH, own_materials);
#if HAS_HELD
        wave arrived[OUTER];
        read_line(arrived, &p, l, held + start);
        if (DEPARTS)
            convolve(arrived, l, held_arrival + energy * LENGTH);
        UNROLL for (int k = 0; k < OUTER; k++) v[k] = times_wave(v[k], arrived[k]);
#endif
        float2 slope = slope_of(own_materials[wanted]);
        UNROLL for (int k = 0; k < OUTER; k++) sums[k] += times(v[k], slope).x;
    }
    if (number >= (uint)p.line_count)
        return;
    long step = p.along_y ? p.line_count : 1;
    target += offset + number * (long)(p.along_y ? 1 : p.extent) + l.item * step;
    UNROLL for (int k = 0; k < OUTER; k++) if (is_inside(&p, l, k)) sums[k] += target[k * ITEMS * step];
    UNROLL for (int k = 0; k < OUTER; k++) if (is_inside(&p, l, k)) target[k * ITEMS * step] = sums[k];
}
#endif
