#pragma once

// Files that the build makes and links in; each runs from `_begin` to `_end`.
extern "C" {
extern const char cordon_linger_begin[], cordon_linger_end[];
extern const char cordon_direct_filter_begin[], cordon_direct_filter_end[];
extern const char cordon_connecting_filter_begin[], cordon_connecting_filter_end[];
extern const char cordon_making_filter_begin[], cordon_making_filter_end[];
extern const char cordon_pairs_filter_begin[], cordon_pairs_filter_end[];
}
