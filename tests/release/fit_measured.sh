#!/usr/bin/env bash
# Fits the blur and the third harmonic to 30 projections of a scan that was measured at the ESRF by F. P. Vidal,
# J. M. Letang, G. Peix and P. Cloetens (doi:10.1016/j.nimb.2005.02.003). The scan states no licence, so it and
# its picture stay in a scratch folder.
set -euo pipefail
measured=$(realpath -m "${SYRISC_SHARED:-$(dirname "$0")/../../../shared}/measured")
[ -d "$measured" ] || { echo "skipped: the outside test data $measured is absent" && exit 0; }
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

/usr/bin/python3 -c 'import sys, numpy; numpy.save("scan.npy", numpy.load(sys.argv[1])["counts"][::30] / 1e4)' \
    "$measured/sinogram.npz"
"$SYRISC" fit "$measured/fibres.ini" scan.npy --frames ::30 --crop 256:1280 --json \
    --set detector.psf= --set detector.blur=4um --set detector.tail=100um --set detector.tail_share=10% \
    --set 'source.weights=1, 0' --vary detector.blur detector.tail detector.tail_share source.weights >report.json
/usr/bin/python3 - <<'END'
import json

report = json.load(open("report.json"))
for key, found in report["values"].items():
    print(f"{key} = {found['value']} +- {found['error']} {found['unit']}")
print(f"RMS {report['rms']:.5f} after {report['evaluations']} evaluations")
assert report["pixels"] == 30 * 1024 and report["rms"] <= 0.018 and report["evaluations"] <= 200
END
