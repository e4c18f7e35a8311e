/* The twin of struct syrisc_fused_numbers, which explains the members. */
typedef struct {
    int first_energy, energy_count, share;
    int length, extent, keep_first, keep_count;
    int first_line, line_count;
    int field_size, blocks_along, blocks_across;
    int map_size, material_count, first_material;
    int along_y, is_first, channels, wants_field, has_share;
    int streams;
    float weight;
} pass;
