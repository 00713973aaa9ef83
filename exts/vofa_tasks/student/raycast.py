"""Z-depth images of boxes, spheres, cylinders and a floor, by Warp, on a CPU or a GPU.

Each shape is first projected to the rectangle of pixels that it can cover, so a ray meets only a shape or two. That,
and needing no tree to refit, is what makes this far cheaper than Isaac Lab's general camera.
"""

import warp as wp

BOX, SPHERE, CYLINDER = 0, 1, 2
"""Kinds of shape. A cylinder lies along its own z."""
_LENS = wp.constant(1e-3)
_MISS = wp.constant(wp.inf)


@wp.func
def _corner(pose: wp.transform, half: wp.vec3, bits: int) -> wp.vec3:
    signs = wp.vec3(float(bits & 1), float((bits >> 1) & 1), float(bits >> 2)) * 2.0 - wp.vec3(1.0)
    return wp.transform_point(pose, wp.cw_mul(signs, half))


@wp.func
def _widen(bounds: wp.vec4, point: wp.vec3) -> wp.vec4:
    right, down = -point[1] / point[0], -point[2] / point[0]
    return wp.vec4(wp.min(bounds[0], right), wp.max(bounds[1], right), wp.min(bounds[2], down), wp.max(bounds[3], down))


@wp.func
def _pixel(slope: float, extent: float, size: int) -> float:
    return wp.clamp((slope / extent + 1.0) * 0.5 * float(size) - 0.5, -1.0, float(size))


@wp.kernel(enable_backward=False)
def project(
    cameras: wp.array(dtype=wp.transform),  # type: ignore[valid-type]
    extents: wp.array(dtype=wp.vec2),  # type: ignore[valid-type]
    bodies: wp.array2d(dtype=wp.transform),  # type: ignore[valid-type]
    body_of: wp.array(dtype=int),  # type: ignore[valid-type]
    offsets: wp.array(dtype=wp.transform),  # type: ignore[valid-type]
    halves: wp.array2d(dtype=wp.vec3),  # type: ignore[valid-type]
    size: int,
    views: wp.array2d(dtype=wp.transform),  # type: ignore[valid-type]
    windows: wp.array2d(dtype=wp.vec4i),  # type: ignore[valid-type]
) -> None:
    """For each shape: the camera's pose in its frame, and its first and last column and row."""
    env, shape = wp.tid()
    pose = wp.transform_inverse(cameras[env]) * bodies[env, body_of[shape]] * offsets[shape]
    half = halves[env, shape]
    bounds = wp.vec4(_MISS, -_MISS, _MISS, -_MISS)
    if wp.transform_get_translation(pose)[0] > -wp.length(half):
        for bits in range(8):
            corner = _corner(pose, half, bits)
            if corner[0] > _LENS:
                bounds = _widen(bounds, corner)
            else:
                # A corner behind the lens counts where its edges cross to the front.
                for axis in range(3):
                    other = _corner(pose, half, bits ^ (1 << axis))
                    if other[0] > _LENS:
                        bounds = _widen(bounds, wp.lerp(corner, other, (_LENS - corner[0]) / (other[0] - corner[0])))
    views[env, shape] = wp.transform_inverse(pose)
    extent = extents[env]
    windows[env, shape] = wp.vec4i(
        wp.max(int(wp.ceil(_pixel(bounds[0], extent[0], size))), 0),
        wp.min(int(wp.floor(_pixel(bounds[1], extent[0], size))), size - 1),
        wp.max(int(wp.ceil(_pixel(bounds[2], extent[1], size))), 0),
        wp.min(int(wp.floor(_pixel(bounds[3], extent[1], size))), size - 1),
    )


@wp.func
def _slab(origin: float, direction: float, half: float) -> wp.vec2:
    inverse = 1.0 / wp.where(wp.abs(direction) < 1e-9, 1e-9, direction)
    return wp.vec2(-origin * inverse - half * wp.abs(inverse), -origin * inverse + half * wp.abs(inverse))


@wp.func
def _round(origin: wp.vec3, direction: wp.vec3, radius: float) -> wp.vec2:
    a, b = wp.max(wp.dot(direction, direction), 1e-12), wp.dot(origin, direction)
    discriminant = b * b - a * (wp.dot(origin, origin) - radius * radius)
    if discriminant < 0.0:
        return wp.vec2(_MISS, -_MISS)
    return wp.vec2(-b - wp.sqrt(discriminant), -b + wp.sqrt(discriminant)) / a


@wp.func
def _both(first: wp.vec2, second: wp.vec2) -> wp.vec2:
    return wp.vec2(wp.max(first[0], second[0]), wp.min(first[1], second[1]))


@wp.func
def _hit(kind: int, half: wp.vec3, origin: wp.vec3, ray: wp.vec3) -> float:
    inside = _slab(origin[2], ray[2], half[2])
    if kind == BOX:
        inside = _both(inside, _both(_slab(origin[0], ray[0], half[0]), _slab(origin[1], ray[1], half[1])))
    elif kind == SPHERE:
        inside = _round(origin, ray, half[0])
    else:
        inside = _both(inside, _round(wp.vec3(origin[0], origin[1], 0.0), wp.vec3(ray[0], ray[1], 0.0), half[0]))
    return wp.where(inside[0] <= inside[1] and inside[1] > 0.0, wp.max(inside[0], 0.0), _MISS)


@wp.kernel(enable_backward=False)
def trace(
    cameras: wp.array(dtype=wp.transform),  # type: ignore[valid-type]
    extents: wp.array(dtype=wp.vec2),  # type: ignore[valid-type]
    kinds: wp.array(dtype=int),  # type: ignore[valid-type]
    halves: wp.array2d(dtype=wp.vec3),  # type: ignore[valid-type]
    views: wp.array2d(dtype=wp.transform),  # type: ignore[valid-type]
    windows: wp.array2d(dtype=wp.vec4i),  # type: ignore[valid-type]
    labels: wp.array(dtype=float),  # type: ignore[valid-type]
    depth: wp.array3d(dtype=float),  # type: ignore[valid-type]
    surfaces: wp.array3d(dtype=float),  # type: ignore[valid-type]
) -> None:
    """One row of one image, and of the ``labels`` of the shapes in it: 0 for the floor, and -1 for none.

    Rays have unit length along the optical axis, so a hit's parameter is its Z-depth.
    """
    env, row = wp.tid()
    size = depth.shape[2]
    extent = extents[env]
    first = wp.vec3(1.0, extent[0] * (1.0 - 1.0 / float(size)), extent[1] * (1.0 - float(2 * row + 1) / float(size)))
    step = wp.vec3(0.0, -2.0 * extent[0] / float(size), 0.0)
    rise, rise_step = wp.transform_vector(cameras[env], first)[2], wp.transform_vector(cameras[env], step)[2]
    height = wp.transform_get_translation(cameras[env])[2]
    for column in range(size):
        slope = rise + rise_step * float(column)
        depth[env, row, column] = wp.where(slope < 0.0, -height / slope, _MISS)
        surfaces[env, row, column] = wp.where(slope < 0.0, 0.0, -1.0)
    for shape in range(kinds.shape[0]):
        window = windows[env, shape]
        if window[2] <= row and row <= window[3]:
            view, kind, half = views[env, shape], kinds[shape], halves[env, shape]
            origin = wp.transform_get_translation(view)
            ray, ray_step = wp.transform_vector(view, first), wp.transform_vector(view, step)
            for column in range(window[0], window[1] + 1):
                hit = _hit(kind, half, origin, ray + ray_step * float(column))
                if hit < depth[env, row, column]:
                    depth[env, row, column] = hit
                    surfaces[env, row, column] = labels[shape]
