"""Materials, spectra, sphere lists and paths are read by their titles, or refused with the cause."""

import json
import unittest
from pathlib import Path

import numpy as np
from harness import HC, CommandTest

DATA = Path(__file__).parent / "data"
DETECTOR = """
[detector]
pixels = 24, 16
pixel_size = 1 um
distance = 0 m
"""
BEAM = "[source]\nenergy = 20 keV\n" + DETECTOR
TRACKMATE = """\
LABEL,ID,TRACK_ID,QUALITY,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME,RADIUS,MANUAL_SPOT_COLOR,SNR_CH1
Label,Spot ID,Track ID,Quality,X,Y,Z,T,Frame,Radius,Manual spot color,Signal/Noise ratio ch1
Label,Spot ID,Track ID,Quality,X,Y,Z,T,Frame,R,Spot color,SNR ch1
,,,(quality),(micron),(micron),(micron),(sec),,(micron),,
ID7,7,3,8.5,8.0,0.0,0.0,2.0,2,1.5,,NaN
ID5,5,3,9.5,0.0,0.0,0.0,0.0,0,1.5,,1.2
ID6,6,3,7.5,4.0,0.0,0.0,1.0,1,1.5,,1.1
"""


def rows(*columns, joint=","):
    return "".join(
        joint.join(repr(float(value)) for value in row) + "\n" for row in zip(*columns, strict=True)
    )


class Materials(CommandTest):
    energy = np.array([10.5, 15.25, 20, 25.5, 30])
    delta = 6.67e-7 * (20 / energy) ** 2
    beta = 3.35e-10 * (20 / energy) ** 3.5
    mu = 4 * np.pi * beta * energy / HC

    def constants(self, path, energy="20keV"):
        return json.loads(self.syrisc("material", path, "-e", energy, "--json").stdout)

    def test_every_form_gives_the_same_constants(self):
        energy, delta, beta, mu = self.energy, self.delta, self.beta, self.mu
        for header, columns in {
            "lambda [A],delta,beta": (HC / energy * 1e10, delta, beta),
            "β,δ,λ/nm": (beta, delta, HC / energy * 1e9),
            "energy [keV],delta,mu [1/um]": (energy, delta, mu * 1e-6),
            "Photon Energy (MeV),µ (cm⁻¹),Delta": (energy / 1e3, mu / 100, delta),
            "energy_eV,mu_per_mm,1-n": (energy * 1e3, mu / 1e3, delta),
            "E (keV),n,k": (energy, 1 - delta, beta),
            "# density 2 g/cm3\nkeV,mu_en/rho (cm2/g),mu/rho (cm^2/g),delta": (energy, mu, mu / 200, delta),
            "E,delta,Atten Length (microns)": (energy, delta, 1e6 / mu),
            "Unnamed: 0,delta,f1,beta,energy": (range(5), delta, mu, beta, energy),
            "0,1,2": (energy, delta, beta),
            ",0,1,2": (range(5), energy, delta, beta),
        }.items():
            with self.subTest(header):
                found = self.constants(self.write("m.csv", f"{header}\n{rows(*columns)}"))
                self.assert_close([found["delta"][0] / 6.67e-7, found["beta"][0] / 3.35e-10], 1, 1e-8)

    def test_what_is_not_delta_and_beta_is_refused(self):
        energy, delta, beta, mu = self.energy, self.delta, self.beta, self.mu
        for header, columns, cause in [
            (
                "Energy (MeV),mu/rho (cm2/g),mu_en/rho (cm2/g)\n",
                (energy / 1e3, mu / 119, mu / 200),
                "no delta",
            ),
            ("", (energy, mu / 119, mu / 200), "mu/rho"),
            ("", (energy / 1e3, delta, beta), "energy_MeV"),
            ("", (energy * 300, delta, beta), "energy_eV"),
            ("", (energy, beta, delta), "third column"),
            ("", (energy, delta, beta, mu), "4 columns without titles"),
            ("energy,real,imag\n", (energy, delta, beta), '"real", "imag"; understood are'),
            ("energy,delta,mu\n", (energy, delta, mu), "1/cm"),
            ("energy,delta,mu/rho [cm2/g]\n", (energy, delta, mu), "needs the density"),
            ("energy,delta [1e-6],beta\n", (energy, delta * 1e6, beta), "factor"),
            ("lambda,delta,beta\n", (HC / energy * 1e10, delta, beta), "no known unit"),
            ("energy,n,k\n", (energy, np.ones(5), beta), "rounded to 1"),
            ("# listed are energy, then mu and then delta\n", (energy, mu / 1e6, delta), "names columns"),
        ]:
            with self.subTest(cause):
                self.write("m.csv", header + rows(*columns))
                self.assertIn(cause, self.syrisc("material", "m.csv", "-e", "20keV", status=2).stderr)

    def test_factors_give_their_own_element(self):
        for symbol in ("C", "Cr", "La", "Sm", "Gd", "Ta", "Pt"):
            table = self.constants(symbol, "1 keV to 30 keV step 0.1 keV")
            columns = np.round(np.array(table["energy_keV"]) * 1e3), table["f1"], np.array(table["f2"]) * 1.05
            self.write("f.nff", "# measured anew\n" + rows(*columns, joint="\t"))
            self.assertTrue(self.constants("f.nff")["origin"].startswith(f"{symbol} from"))

    def test_real_files(self):
        for symbol in ("Sm", "Si", "Mg", "Nb", "Pt"):
            found = self.constants(self.shared(f"files/more/henke_{symbol.lower()}.nff"))
            self.assertTrue(found["origin"].startswith(f"{symbol} from"))
            self.assert_close(found["delta"][0] / self.constants(symbol)["delta"][0], 1, 0.01)
        nist = self.shared("files/more/nist_mu_tissue.txt")
        self.assertIn("no delta", self.syrisc("material", nist, status=2).stderr)


class SpectrumTest(CommandTest):
    def scene_of(self, path, keys="", aluminium=None):
        matter = f"[filter al]\nmaterial = al\nthickness = {aluminium}\n" if aluminium else ""
        return f"[source]\nspectrum = {path}\n{keys}\n{matter}{DETECTOR}"

    def mean(self, path, keys=""):
        return self.check(self.scene_of(path, keys))["mean_energy"]


class Spectra(SpectrumTest):
    def test_programs_pass_their_share_through_aluminium(self):
        for name, keys, thickness, share in [
            ("xpecgen_rows.csv", "", "10 mm", 0.313),
            ("xpecgen_columns.csv", "", "10 mm", 0.313),
            ("tasmip.txt", "", "10 mm", 0.203),
            ("spekpy_steps.txt", "", "10 mm", 0.267),
            ("mev.txt", "spectrum_unit = MeV", "1 mm", 0.903),
        ]:
            with self.subTest(name):
                self.assert_close(self.image(self.scene_of(DATA / name, keys, thickness)), share, 1e-3)

    def test_titles_choose_the_columns(self):
        energy, counts = (
            np.array([10.5, 15.25, 20, 25.5, 30]),
            np.array([1200.5, 25000, 31000.25, 12000, 950]),
        )
        for header, columns in {
            "channel,keV,counts": (range(1, 6), energy, counts),
            "counts_error,Counts,E/MeV": (counts**0.5, counts, energy / 1e3),
            "wavelength [Å],relative weight": (HC / energy * 1e10, counts),
            "Energy (keV),Energy fluence": (energy, counts * energy),
            "0,1": (energy, counts),
            "Tube of the laboratory,": (energy, counts),
            "Source:,Spektr": (energy, counts),
            ",energy,N": (range(5), energy, counts),
        }.items():
            with self.subTest(header):
                path = self.write("s.csv", f"{header}\n{rows(*columns)}")
                self.assert_close(self.mean(path), np.average(energy, weights=counts), 1e-9)

    def test_a_density_over_wavelength(self):
        wavelength = np.geomspace(0.03, 0.12, 400)
        path = self.write("s.csv", "wavelength [nm],flux [ph/s/nm]\n" + rows(wavelength, np.ones(400)))
        self.assert_close(self.mean(path), HC * 1e9 * np.log(4) / 0.09, 0.02)

    def test_xcist_counts_its_rows(self):
        self.assert_close(self.mean(DATA / "tube_angle.dat"), 50, 1e-9)
        self.assert_refused(self.scene_of(self.write("cut.dat", "3\n20,1\n30,2\n")), "announces 3 rows")

    def test_one_of_several_scans_is_chosen(self):
        scan = "#S {0}\n#N 2\n#L Energy [eV]  Flux\n{0}0000 1\n{0}2000 1\n".format
        self.write("xop", scan(1) + "\n" + scan(2) + scan(3))
        scene = "[source]\nspectrum = xop\n[detector]\npixels = 1\npixel_size = 1 um\ndistance = 0 m\n"
        self.assert_refused(scene, "spectrum_scan = 1")
        self.assert_refused(scene, "it holds 3", settings=["source.spectrum_scan=4"])
        for number in 1, 2, 3:
            self.assert_close(self.mean("xop", f"spectrum_scan = {number}"), 10 * number + 1, 1e-6)

    def test_doubt_is_refused_with_the_key_that_settles_it(self):
        self.assert_refused(self.scene_of(DATA / "mev.txt"), "spectrum_unit = MeV")
        self.assert_refused(self.scene_of(DATA / "uneven.txt"), "spectrum_values")
        self.assert_close(self.mean(DATA / "uneven.txt", "spectrum_values = per_kev"), 35, 0.05)
        for text, cause in {
            "channel,counts\n1,5\n2,9\n": "channel numbers are no energies",
            "energy,mu\n10,5\n20,9\n": '"energy", "mu"; understood are',
            "E,flux 80 kV,flux 120 kV\n10,5,6\n20,9,9\n": "two columns",
            "5000 1\n8000 2\n": "spectrum_unit = eV",
        }.items():
            self.assert_refused(self.scene_of(self.write("s.csv", text)), cause)
        self.assert_refused(self.scene_of(DATA / "tube_angle.dat", "spectrum_unit = eV"), "another unit")

    def test_uneven_counts_are_never_taken_for_densities(self):
        random = np.random.default_rng(3)
        for _ in range(10):
            energy = 10 + np.cumsum(np.repeat(random.uniform(0.1, 2, 8), 5))
            counts = np.exp(-energy / 30) * np.gradient(energy)
            self.assert_refused(self.scene_of(self.write("s.csv", rows(energy, counts))), "spectrum_values")

    def test_real_files(self):
        ggems = self.shared("files/more/ggems_120kVp.dat")
        self.assert_close(self.mean(ggems), 56.41, 0.01)
        self.assert_close(self.image(self.scene_of(ggems, "", "1 mm")), 0.886, 1e-3)
        self.assert_close(self.mean(self.shared("files/more/xcist_120_filt.dat")), 59.45, 0.01)


class Places(CommandTest):
    balls = BEAM + "[spheres s]\nmaterial = al\nfile = t.csv\nunit = 1 um\n"
    path = BEAM + (
        "[sphere s]\nmaterial = al\nradius = 3 um\ntrajectory = t\n"
        "[trajectory t]\nfile = t.csv\nunit = 1 um\n"
        "[scan]\ntype = time_series\nframes = 3\ninterval = 1 s\n"
    )

    def image_of(self, scene, table):
        self.write("t.csv", table)
        return self.image(scene)

    def test_a_path_follows_its_titles(self):
        expected = self.image_of(self.path, "x,y,z,t\n0,0,0,0\n4,0,0,1\n8,0,0,2\n")
        shadow = (1 - expected).sum(axis=1)
        self.assert_close(shadow @ (np.arange(24) - 11.5) / shadow.sum(axis=1), [0, 4, 8], 0.01)
        for table in [
            "POSITION_X,POSITION_Y,POSITION_Z,POSITION_T\n0,0,0,0\n4,0,0,1\n8,0,0,2\n",
            TRACKMATE,
            ",Time (ms),PosX\n0,0,0\n1,1000,4\n2,2000,8\n",
            "x\tt\n0\t0\t0\n1\t4\t1\n2\t8\t2\n",
            "0,1,2,3\n0.0,0.0,0.0,0.0\n1.0,4.0,0.0,0.0\n2.0,8.0,0.0,0.0\n",
        ]:
            with self.subTest(table):
                self.assert_close(self.image_of(self.path, table), expected, 1e-6)

    def test_spheres_follow_their_titles(self):
        expected = self.image_of(self.balls, "-6 0 5 2\n")
        self.assertEqual(np.flatnonzero(expected.min(axis=0) < 0.9999).tolist(), [4, 5, 6, 7])
        for table in [
            "Radius,PosX,PosY,PosZ\n2,-6,0,5\n",
            "label;EqDiameter;centroid_z;centroid_y;centroid_x;phase\npore one;4;5;0;-6;gas\n",
            "# columns: r x y z\n2 -6 0 5\n",
            "0,1,2,3\n-6.0,0.0,5.0,2.0\n",
            ",0,1,2,3\n0,-6,0,5,2\n",
        ]:
            with self.subTest(table):
                self.assert_close(self.image_of(self.balls, table), expected, 1e-6)

    def test_unknown_titles_are_not_taken_by_position(self):
        for scene, table, cause in [
            (self.balls, "Size,PosX,PosY,PosZ\n2,-6,0,5\n", '"Size", "PosX", "PosY", "PosZ"; understood'),
            (self.balls, "a b c e\n2 -6 0 5\n", "understood are x, y, z"),
            (self.balls, "# r x y z in microns\n2 -6 0 5\n", "names columns"),
            (self.balls, "0,1,2,3\n-8,0,0,1\n", "pandas"),
            (self.path, "when,across,up,along\n0,0,0,0\n1,4,0,0\n", '"when" is unknown'),
            (self.path, "t,x,height\n0,0,0\n1,4,2\n", '"height" is unknown'),
            (self.path, TRACKMATE.replace("6,3,", "6,4,"), "another track"),
            (self.path, TRACKMATE.replace("(sec)", "(frame)"), 'times are in "frame"'),
        ]:
            with self.subTest(cause):
                self.write("t.csv", table)
                self.assert_refused(scene, cause)


if __name__ == "__main__":
    unittest.main()
