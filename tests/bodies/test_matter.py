"""Matter never doubles: known cases through the command, and the thickness against the true volume."""

import unittest

import numpy as np
from harness import CommandTest

CORNERS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float)
QUADS = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
CUBE = CORNERS[QUADS[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)]
DELTAS = {"light": 1e-6, "middling": 2.3e-6, "heavy": 4.1e-6}
MATERIALS = "".join(f"[material {name}]\ndelta = {delta}\nbeta = 0\n" for name, delta in DELTAS.items())
BLOCK = "[box block]\nsize = 100, 100, 100 um\nmaterial = light\n"
MESH = "[mesh m]\nfile = mesh.npy\nunit = 1 um\norigin = file\nmaterial = light\n"
LIST = "[spheres s]\nfile = list.npy\nunit = 1 um\n"


def scene(bodies, pixels=1, size=1):
    detector = f"[detector]\npixels = {pixels}\npixel_size = {size} um\ndistance = 0\n"
    return f"[source]\nenergy = 20 keV\n{MATERIALS}{bodies}{detector}"


def bubble(name, z, keys=""):
    return f"[sphere {name}]\nradius = 20 um\nposition = 0, 0, {z} um\nmaterial = vacuum\n{keys}"


class Matter(CommandTest):
    def truth(self, quantity, text, *settings):
        self.syrisc("run", *self.scene(text, [*settings, f"output.{quantity}=truth.npy"]), "--quiet")
        return np.load(self.folder / "truth.npy").astype(float)

    def assert_on_axis(self, bodies, micrometres, *settings):
        """The pixel is so small that its mean is the ray through its centre."""
        thickness = self.truth("thickness", scene(bodies, size=0.01), *settings)
        self.assert_close(thickness.ravel() * 1e6, micrometres, 1e-4)

    def save(self, **arrays):
        for name, array in arrays.items():
            np.save(self.folder / f"{name}.npy", np.array(array, float))

    def test_bubbles_in_a_block(self):
        self.assert_on_axis(BLOCK + bubble("a", 0), 60)
        self.assert_on_axis(bubble("a", 0) + BLOCK, 60)
        self.assert_on_axis(BLOCK + bubble("a", 0), [100, 40], "a.material=heavy", "a.adds=on")
        for keys in ("", "inside = block\n"):
            self.assert_on_axis(BLOCK + bubble("a", -5, keys) + bubble("b", 5, keys), 50)

    def test_who_fills_what_two_share(self):
        twins = BLOCK + BLOCK.replace("block", "later").replace("light", "heavy")
        self.assert_on_axis(twins, [0, 100])
        self.assert_on_axis(twins, [100, 0], "later.size=101, 100, 100 um")
        self.assert_on_axis(twins, [0, 100], "later.size=101, 100, 100 um", "later.inside=block")
        rods = "[cylinder a]\nradius = 5 um\nmaterial = middling\n"
        rods += "[cylinder b]\nradius = 8 um\nmaterial = heavy\n"
        self.assert_on_axis(rods, [10, 6])
        self.assert_on_axis(BLOCK + rods, [100, 0, 0])
        self.assert_on_axis(BLOCK + rods, [84, 10, 6], "a.inside=block", "b.inside=block")

    def test_listed_spheres(self):
        self.save(list=[[0, 0, -5, 20], [0, 0, 5, 20]])
        self.assert_on_axis(LIST + "material = light\n", 50)
        self.assert_on_axis(LIST + "material = light\nadds = on\n", 80)
        self.assert_on_axis(LIST + "material = light\nadds = on\n" + bubble("a", 20, "inside = s\n"), 40)

    def test_pores_that_jut_out_of_a_mesh_or_a_volume(self):
        pores = LIST + "material = vacuum\ninside = m\n"
        self.save(mesh=10 * CUBE, list=[[0, 0, 10, 5]])
        self.assert_on_axis(MESH + pores, 15)
        step = np.concatenate([CUBE * (10, 10, 5) - (0, 0, 5), CUBE * (1, 1, 10) + (14, 0, 0)])
        self.save(mesh=step, list=[[0, 0, 5, 4]])
        self.assert_on_axis(MESH + pores, 10)
        self.save(
            voxels=np.full((5, 5, 5), 0.5), list=[[0, 0, 10, 5], [0, 0, -3, 2], [0, 0, -2, 2], [0, 0, -8, 1]]
        )
        self.assert_on_axis("[volume m]\nfile = voxels.npy\nvoxel_size = 4 um\nmaterial = light\n" + pores, 4)

    def test_a_map_displaces_only_what_its_host_has(self):
        self.save(map=np.full((3, 3), 30), list=[[0, 0, -12, 4], [0, 0, 0, 3], [0, 0, 15, 5]])
        sheet = "[map]\nfile = map.npy\nunit = 1 um\npixel_size = 5 um\nmaterial = heavy\ninside = block\n"
        self.assert_on_axis(BLOCK + sheet + LIST + "material = vacuum\n", [64, 30])

    def test_maps_that_jut_out_of_maps(self):
        self.save(host=np.full((3, 3), 30), guest=np.full((3, 3), 10))
        sheet = "[map {0}]\nfile = {0}.npy\nunit = 1 um\npixel_size = 5 um\nmaterial = {1}\n".format
        both = sheet("host", "light") + sheet("guest", "heavy") + "inside = host\n"
        for z, left in (0, 20), (13, 23), (-18, 28):
            self.assert_on_axis(both, [left, 10], f"guest.position=0, 0, {z} um")
        self.assert_on_axis(both, [19, 15], "guest.position=0, 0, 11.5 um", "guest.rotation=0, 90, 0 deg")

    def test_a_volume_takes_from_another_what_they_share_at_any_pose(self):
        random = np.random.default_rng(14)
        guest = random.random((6, 6, 6)) < 0.5
        volume = "[volume {0}]\nfile = {0}.npy\nvoxel_size = 2 um\ngroup = g\n{1}\n".format
        inner = volume("guest", "material = vacuum\ninside = host\nposition = 6, 0, 6 um")
        for host, keys in [
            (random.random((8, 8, 8)) * (random.random((8, 8, 8)) < 0.7), "material = light"),
            (random.integers(0, 3, (8, 8, 8)), "labels = 1: light, 2: heavy"),
        ]:
            left = host.copy()
            left[1:7, 4:, 4:] *= ~guest[:, :4, :4]
            outer = f"[group g]\nrotation = {', '.join(map(str, random.uniform(0, 90, 3)))} deg\n" + volume(
                "host", keys
            )
            self.save(host=left)
            expected = self.truth("thickness", scene(outer, "24, 24"), "source.distance=1 mm")
            self.save(host=host, guest=guest)
            found = self.truth("thickness", scene(outer + inner, "24, 24"), "source.distance=1 mm")
            self.assert_close(found * 1e6, expected * 1e6, 3e-4)

    def test_code_that_ignores_its_rays_limits_cannot_lie_in_a_map(self):
        self.save(host=np.full((3, 3), 30))
        bodies = "[map host]\nfile = host.npy\nunit = 1 um\npixel_size = 5 um\nmaterial = light\n"
        bodies += "[kernel]\nfile = k.cl\nsize = 9, 9, 20 um\nmaterial = heavy\ninside = host\n"
        for path in "5e-6f", "(ray.greatest - ray.least) / 3":
            self.write("k.cl", f"coord thickness(struct ray ray, global const coord *p) {{ return {path}; }}")
            self.assert_refused(scene(bodies), "shares with host", flags=["--trust"])

    def test_slices_do_not_double_a_bath(self):
        bath = "[cylinder bath]\nradius = 30 um\nmaterial = water\nstage = off\n"
        text = scene(bath + bubble("a", -25), 4)
        settings = ("a.material=al", "a.position=0, 0, -20 um", "bath.position=0, 0, -30 um")
        self.assert_close(
            self.image(text, *settings, "simulation.slices=3"), self.image(text, *settings), 1e-4
        )

    def random_solids(self, random):
        def triple(low, high):
            return ", ".join(f"{value:.4f}" for value in random.uniform(low, high, 3))

        self.save(mesh=CUBE * random.uniform(3, 8, 3))
        self.save(list=np.c_[random.uniform(-6, 6, (9, 3)), random.uniform(2, 5, 9)])
        shapes = [
            f"[sphere b0]\nradius = {random.uniform(5, 11)} um\ninner_radius = 3 um",
            f"[box b1]\nsize = {triple(6, 15)} um",
            f"[cylinder b2]\nradius = {random.uniform(2, 6)} um\nlength = 18 um",
            "[mesh b3]\nfile = mesh.npy\nunit = 1 um",
            "[spheres b4]\nfile = list.npy\nunit = 1 um",
            f"[metaballs b5]\ncount = 5\nradius = 3 um\nsize = 14, 14, 14 um\nseed = {random.integers(99)}",
        ]
        text = ""
        for i, shape in enumerate(shapes):
            material = list(DELTAS)[i] if i < 3 else random.choice([*DELTAS, "vacuum"])
            text += f"{shape}\nmaterial = {material}\nposition = {triple(-3, 3)} um\n"
            text += f"rotation = {triple(-90, 90)} deg\n"
            text += f"inside = b{random.integers(i)}\n" if i and random.random() < 0.3 else ""
        return text

    def test_thickness_is_the_integral_through_the_true_volume(self):
        """Literal runs, since neither is refined to the tolerance."""
        random, fine = np.random.default_rng(14), "simulation.oversample=64"
        deltas = np.array(list(DELTAS.values()))
        for _ in range(4):
            text = scene(self.random_solids(random), pixels=12, size=3)
            projected = np.tensordot(deltas, self.truth("thickness", text, fine), 1)
            volume = self.truth("delta", text, fine)
            self.assert_close(volume.sum(axis=1) * 3e-6, projected, 2e-3 * projected.max())
            self.assertGreaterEqual(volume.min(), 0)
            self.assertLessEqual(volume.max(), deltas.max() * (1 + 1e-5))


if __name__ == "__main__":
    unittest.main()
