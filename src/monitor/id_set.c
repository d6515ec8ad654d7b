/* SPDX-License-Identifier: MIT */
#include "id_set.h"

constexpr uint32_t IDS_IN_A_WORD = 64;

static uint64_t *word_of(const stable_array *words, uint32_t bit)
{
    return array_item(words, bit / IDS_IN_A_WORD, sizeof(uint64_t));
}

bool lapse_id_set_reserve(id_set *set, uint32_t id)
{
    uint32_t word = id / IDS_IN_A_WORD;
    if (word < set->word_count)
        return true;
    if (!lapse_array_reserve(&set->members, word, sizeof(uint64_t)) ||
        !lapse_array_reserve(&set->used_words, word / IDS_IN_A_WORD, sizeof(uint64_t)))
        return false;
    *word_of(&set->members, id) = 0;
    if (word % IDS_IN_A_WORD == 0)
        *word_of(&set->used_words, word) = 0;
    set->word_count++;
    return true;
}

/* Returns whether its word has any bit left. */
static bool put_id_bit(const stable_array *words, uint32_t bit, bool value)
{
    uint64_t *word = word_of(words, bit);
    *word = (*word & ~((uint64_t)1 << bit % IDS_IN_A_WORD)) | (uint64_t)value
                                                                  << bit % IDS_IN_A_WORD;
    return *word != 0;
}

void lapse_id_set_put(id_set *set, uint32_t id, bool member)
{
    put_id_bit(&set->used_words, id / IDS_IN_A_WORD, put_id_bit(&set->members, id, member));
}

/* The first bit from `bit` on within its word, or ID_SET_NONE. */
static uint32_t next_in_word(const stable_array *words, uint32_t bit)
{
    uint64_t rest = *word_of(words, bit) >> bit % IDS_IN_A_WORD;
    return rest ? bit + lowest_bit(rest) : ID_SET_NONE;
}

uint32_t lapse_id_set_next(const id_set *set, uint32_t id)
{
    uint32_t word = id / IDS_IN_A_WORD;
    uint32_t found = word < set->word_count ? next_in_word(&set->members, id) : ID_SET_NONE;
    for (word++; found == ID_SET_NONE && word < set->word_count;
         word = (word | (IDS_IN_A_WORD - 1)) + 1) {
        uint32_t used = next_in_word(&set->used_words, word);
        if (used != ID_SET_NONE)
            found = next_in_word(&set->members, used * IDS_IN_A_WORD);
    }
    return found;
}

void lapse_id_set_free(id_set *set)
{
    lapse_array_free(&set->members);
    lapse_array_free(&set->used_words);
}
