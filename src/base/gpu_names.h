#pragma once

#include <string>
#include <string_view>

namespace shunter {

// The name of a GPU that is of whatever kind there is.
inline constexpr std::string_view kAnyGpu = "GPU";

// A card's name as jobs have it: "rtx4090" for "NVIDIA GeForce RTX 4090".
std::string CardName(std::string_view text);

// Whether an accelerator's name is such a card's. Vertex's names are in capitals.
bool IsCardName(std::string_view accelerator);

// Whether a site's name for a GPU, such as "NVIDIA-GeForce-RTX-4090" or "rtx_4090", names the card.
bool NamesCard(std::string_view model, std::string_view card);

}  // namespace shunter
