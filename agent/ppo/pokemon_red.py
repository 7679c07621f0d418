"""The policy of the Pokémon Red project, for an environment that gives these entries."""

from agent.ppo.features import Bits, Embedding, Members, Number, OneHot, Screen

_PARTY = Members(
    units=6,
    features=(
        Embedding(key="species", size=4),
        Embedding(key="type1", size=3, table="types"),
        Embedding(key="type2", size=3, table="types"),
        Embedding(key="moves", size=4),
        *(
            Number(key=key)
            for key in ("hp", "status", "level", "max_hp", "attack", "defense", "special")
        ),
    ),
)
_FEATURES = (
    _PARTY,
    Screen(keys=("screen", "visited_mask"), layers=((32, 8, 2), (64, 4, 2), (64, 3, 2))),
    Embedding(key="map_id", size=4, table="maps"),
    Embedding(key="blackout_map_id", size=4, table="maps"),
    Embedding(key="bag_items", size=4, quantity="bag_quantity", quantity_scale=100),
    Bits(key="events", packed=True),
    OneHot(key="direction"),
    OneHot(key="battle_type"),
    *(Bits(key=key) for key in ("rival_3", "lapras", "saffron_guard", "game_corner_rocket")),
    Number(key="safari_steps", scale=502),
)

POKEMON_RED = {
    "encoder": [feature.model_dump(mode="json") for feature in _FEATURES],
    "hidden_units": 512,
    "memory_units": 128,
}
