/* A torus about z. The ray is walked in steps, and the surface is placed between two of them by interpolating
 * the depth below it. This serves for any shape whose depth you can write down. */

static coord depth(coord3 point, global const coord *parameters)
{
    coord outward = sqrt(point.x * point.x + point.y * point.y) - parameters[0];
    return parameters[1] - sqrt(outward * outward + point.z * point.z);
}

coord thickness(struct ray ray, global const coord *parameters)
{
    const int steps = 100;
    coord step = (ray.greatest - ray.least) / steps, inside = 0;
    coord before = depth(ray_point(ray, ray.least), parameters);
    for (int i = 1; i <= steps; i++) {
        coord after = depth(ray_point(ray, ray.least + i * step), parameters);
        if (before > 0 && after > 0)
            inside += step;
        else if (before > 0 || after > 0)
            inside += step * fmax(before, after) / fabs(before - after);
        before = after;
    }
    return inside;
}
