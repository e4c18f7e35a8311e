"""The page of `syrisc view` in a browser, and how soon the first example's preview follows a slider."""

import os
import statistics
import time
import unittest
from pathlib import Path

from harness import SOURCE, CommandTest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.ui import WebDriverWait
from viewing import Viewer

# Moves a slider, and gives the seconds until a newer image, or the final one, has been drawn.
TIMING = """
const [slider, value, wantsFinal, done] = arguments, image = document.getElementById("image");
const before = image.dataset.change, started = performance.now();
new MutationObserver((_, observer) => {
  if (image.dataset.change === before || (wantsFinal && image.dataset.final !== "true")) return;
  observer.disconnect();
  done((performance.now() - started) / 1000);
}).observe(image, {attributes: true, attributeFilter: ["data-change", "data-final"]});
slider.value = value;
slider.dispatchEvent(new Event("input"));
"""


class PageTest(CommandTest):
    def open(self, text):
        self.write("scene.ini", text)
        self.viewer = Viewer(self.folder, "scene.ini", "--no-browser")
        self.addCleanup(lambda: self.assertEqual(self.viewer.close(), 0))
        options = webdriver.ChromeOptions()
        for flag in (
            "headless",
            "no-sandbox",
            "disable-gpu",
            "disable-background-networking",
            "no-proxy-server",
        ):
            options.add_argument(f"--{flag}")
        options.add_argument("--window-size=1600,1000")
        options.add_experimental_option("prefs", {"download.default_directory": str(self.folder / "saved")})
        self.browser = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
        self.addCleanup(self.browser.quit)
        self.browser.set_script_timeout(300)
        self.browser.get(self.viewer.address)
        self.wait_for("#status", "Finished")

    def tearDown(self):
        # An image that has just been replaced is not found.
        faults = [line for line in self.browser.get_log("browser") if "/image?" not in line["message"]]
        self.assertEqual(faults, [])

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def wait_for(self, selector, text):
        WebDriverWait(self.browser, 300, 0.1).until(lambda _: text in self.find(selector).text)

    def screenshot(self, name):
        if "SCREENSHOTS" in os.environ:
            self.browser.save_screenshot(str(Path(os.environ["SCREENSHOTS"], f"{name}.png")))

    def test_the_preview_follows_a_slider(self):
        self.open((SOURCE / "examples/sample.ini").read_text())
        self.screenshot("sample")
        slider = self.find("input[type=range][aria-label='bead.radius']")

        def move(value, wants_final=False):
            return self.browser.execute_async_script(TIMING, slider, value, wants_final)

        move(101, True)
        full = self.viewer.settled()["image"]["seconds"]
        dragging = [move(value) for value in range(102, 111)]
        self.screenshot("preview")
        interrupting = []
        for share in 0.2, 0.4, 0.7:
            time.sleep(share * full)
            interrupting.append(move(round(120 + 50 * share)))
        print(f"full image {full:.2f} s; previews while dragging: " + " ".join(f"{t:.2f}" for t in dragging))
        print("previews that cancel the full image: " + " ".join(f"{t:.2f}" for t in interrupting))
        self.assertLess(statistics.median(dragging), full / 10)
        self.assertLess(statistics.median(interrupting), full / 10)

    def test_looking_dragging_saving_and_downloading(self):
        name = "<img src=x onerror=alert(1)>"
        text = (SOURCE / "examples/ct.ini").read_text().replace("sphere large", f"sphere {name}")
        self.open(text)
        self.assertIn(f"sphere {name}", self.find("#numbers").text)
        self.assertEqual(len(self.browser.find_elements("css selector", "img")), 2)
        for drawing in "#layout", "#spectrum":
            self.assertGreater(self.find(drawing).get_property("naturalWidth"), 0)
        self.assertIn("[60][96][192]", self.find("#check").text)

        self.find("#frame").send_keys(Keys.END)
        self.wait_for("#moment", "59 of 60, 177°")
        self.wait_for("#status", "Finished")
        image, pixels = self.find("#image"), self.viewer.pixels(self.viewer.settled())

        def pointed_at():
            ActionChains(self.browser).move_to_element_with_offset(image, 100, 1).perform()
            value, _, _, _, column, _, row = self.find("#value").text.replace(",", "").split()[:7]
            self.assertEqual(float(value), pixels[int(row), int(column)])
            return int(column)

        fitted = pointed_at()
        self.assertAlmostEqual(fitted, 96 + 100 * 192 / image.size["width"], delta=1)
        ActionChains(self.browser).scroll_from_origin(ScrollOrigin.from_element(image), 0, -400).perform()
        time.sleep(0.5)
        zoomed = pointed_at()
        ActionChains(self.browser).drag_and_drop_by_offset(image, -150, 0).perform()
        self.assertTrue(96 < zoomed < fitted and pointed_at() > zoomed + 10)
        before = self.find("#profile").screenshot_as_png
        line = ActionChains(self.browser).key_down(Keys.SHIFT).drag_and_drop_by_offset(image, -200, -90)
        line.key_up(Keys.SHIFT).perform()
        self.assertNotEqual(self.find("#profile").screenshot_as_png, before)
        before = image.screenshot_as_png
        self.find("#black").send_keys(Keys.CONTROL, "a", Keys.NULL, "6000")
        self.assertFalse(self.find("#auto").is_selected())
        self.assertNotEqual(image.screenshot_as_png, before)
        self.find("#auto").click()

        slider = self.find("input[type=range][aria-label='small.radius']")
        ActionChains(self.browser).drag_and_drop_by_offset(slider, 25, 0).perform()
        radius = self.find("input[type=number][aria-label='small.radius']").get_property("value")
        self.assertGreater(float(radius), 16)
        self.viewer.until(lambda state: f"= {radius} um" in self.viewer.get("/scene.ini").decode())
        self.find("#download").click()
        saved = self.folder / "saved/scene.ini"
        WebDriverWait(self.browser, 60).until(lambda _: saved.exists() and saved.stat().st_size)
        self.assertEqual(saved.read_text(), text.replace("radius = 14 um", f"radius = {radius} um"))
        self.wait_for("#status", "Finished")
        self.screenshot("scan")

        self.write("scene.ini", text.replace("radius = 30 um", "raduis = 30 um"))
        self.wait_for("#error", "17 | raduis = 30 um")
        self.assertIn(name, self.find("#error").text)
        self.wait_for("#status", "last good image")
        self.screenshot("error")
        self.write("scene.ini", text.replace("frames = 60", "frames = 6"))
        self.wait_for("#moment", "5 of 6")
        self.assertFalse(self.find("#error").is_displayed())


if __name__ == "__main__":
    unittest.main()
