/* Where a ray that has left its own sample arrives. */
#define SIZE_OF(values) ((values) < 0 ? -(values) : (values))

/* Of the four kept samples around the place (x, y) from sample `from`: the index of one, or -1 where that
 * lies beyond them, and the part of the ray that it takes. */
INLINE long landing(int2 kept, int2 from, float x, float y, int corner, float *part)
{
    int left = (int)(x + 65536.0f) - 65536, top = (int)(y + 65536.0f) - 65536;
    int column = from.x + left + (corner & 1), row = from.y + top + (corner >> 1);
    *part = (corner & 1 ? x - left : 1 - (x - left)) * (corner >> 1 ? y - top : 1 - (y - top));
    return column >= 0 && column < kept.x && row >= 0 && row < kept.y ? (long)row * kept.x + column : -1;
}

/* The beam's profile for a row of samples. Beyond the kept ones, it stays as it is at their ends. */
INLINE real_lanes profile_at(int2 kept, int2 at, int energy, global const real *columns,
                             global const real *rows)
{
    real_lanes profile = rows ? rows[(size_t)energy * kept.y + clamp(at.y, 0, kept.y - 1)] : 1;
    for (int k = 0; columns && k < WIDTH; k++)
        LANE(real, profile, k) *= columns[(size_t)energy * kept.x + clamp(at.x + k, 0, kept.x - 1)];
    return profile;
}

/* A ray that stays within its sample moves light from the sample behind it to the one ahead. `near` holds
 * such light, and an `area` further each that times its shift along x and y. */
INLINE real_lanes light_moved_in(global const real *near, size_t area, int width)
{
    return (LOAD_LANES(near + area - 1) - LOAD_LANES(near + area + 1) + LOAD_LANES(near + 2 * area - width) -
            LOAD_LANES(near + 2 * area + width)) /
           2;
}
