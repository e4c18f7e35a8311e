/* Every limit on the size, count and nesting of input. Input past one is refused before it is stored. */
#pragma once

#define SYRISC_MAX_SCENE_BYTES (64L << 20)
#define SYRISC_MAX_LINE_BYTES (1L << 20)
#define SYRISC_MAX_NAME_BYTES 255
#define SYRISC_MAX_SECTIONS 100000
#define SYRISC_MAX_KEYS_PER_SECTION 256
#define SYRISC_MAX_LIST_ITEMS 1000000
#define SYRISC_MAX_NESTING 64 /* groups, `inside`, mixtures and pickled objects */

#define SYRISC_MAX_TABLE_BYTES (256L << 20)
#define SYRISC_MAX_TABLE_ROWS 10000000
#define SYRISC_MAX_TABLE_COLUMNS 64
#define SYRISC_MAX_PICKLE_BYTES (16L << 20)
#define SYRISC_MAX_PICKLE_OBJECTS 100000
#define SYRISC_MAX_HEADER_BYTES (1L << 20) /* NRRD, MetaImage and PLY */
#define SYRISC_MAX_DICOM_ELEMENTS 10000000
#define SYRISC_MAX_KERNEL_BYTES (1L << 20)
#define SYRISC_MAX_KERNEL_INCLUDES 256

#define SYRISC_MAX_MESH_BYTES (8L << 30)
#define SYRISC_MAX_TRIANGLES 100000000
#define SYRISC_MAX_POLYGON_CORNERS 10000
#define SYRISC_MAX_PLY_PROPERTIES 1024
#define SYRISC_MAX_SPHERES 10000000
#define SYRISC_MAX_GRAINS 1000000 /* ellipsoids or fibres */
#define SYRISC_MAX_METABALLS 100000
#define SYRISC_MAX_VOXELS (1L << 34)
#define SYRISC_MAX_MATERIALS_PER_PLANE 256

#define SYRISC_MAX_PIXELS_PER_AXIS (1L << 20)
#define SYRISC_MAX_OVERSAMPLE 1024
#define SYRISC_MAX_ENERGIES 100000
#define SYRISC_MAX_ENERGY_BINS 256
#define SYRISC_MAX_PLANES 10000 /* slices included */
#define SYRISC_MAX_DISTANCES 1000
#define SYRISC_MAX_SOURCE_POINTS 100000
#define SYRISC_MAX_INSTANTS 10000 /* sub-steps of one exposure */
#define SYRISC_MAX_FRAMES 1000000
#define SYRISC_MAX_BLUR_PIXELS 4096         /* half width of a blur, in detector pixels */
#define SYRISC_MAX_WINDOW_SAMPLES 1024      /* width of a blur that is not separable */
#define SYRISC_MAX_TILES 100000000          /* through all frames */
#define SYRISC_MAX_STORED_FRAMES (1L << 22) /* in a file that is read */
#define SYRISC_MAX_OUTPUTS 64
#define SYRISC_MAX_ASSESSED_POINTS 100000
#define SYRISC_MAX_ASSESSED_BODIES 10000
#define SYRISC_MAX_NEXUS_ENTRIES 1024
#define SYRISC_MAX_H5_OBJECTS 100000 /* that are searched for a file's only array */
#define SYRISC_MAX_VIRTUAL_DEPTH 8   /* of virtual datasets within each other */
#define SYRISC_MAX_EDF_HEADER_BYTES (1L << 20)
#define SYRISC_MAX_JOURNAL_BYTES (1L << 30) /* what lies beyond is computed again */
#define SYRISC_MAX_QUEUES 16                /* per device */

#define SYRISC_MAX_UNKNOWNS 128 /* of a fit */
#define SYRISC_MAX_FITTED_PIXELS (1L << 27)
#define SYRISC_MAX_FITTED_SLOPES (1L << 30) /* pixels times unknowns */

#define SYRISC_MIN_LENGTH 1e-13 /* metres */
#define SYRISC_MAX_LENGTH 1e6
#define SYRISC_MIN_ENERGY 1e-3 /* keV */
#define SYRISC_MAX_ENERGY 1e4
