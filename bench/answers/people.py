"""Made-up people. The two parts of the benchmark share none."""

import random
import unicodedata
from dataclasses import dataclass

# By language: women's given names, men's, and surnames. Each part takes every other one.
_NAMES = {
    "en": (
        "Olivia Hannah Rachel Megan Priya Chloe Naomi Fiona Leah Imogen Denise Yasmin",
        "Daniel Marcus Ethan Trevor Omar Colin Nathan Gareth Kevin Rohan Simon Derek",
        """Whitfield Okafor Brennan Lindqvist Hargrove Castellano Pemberton Novak Ashworth Delgado Kowalski
        Thackeray Mahoney Iyer Redmond Sutcliffe Abernathy Nakamura Ellison Prescott Haddad Winslow""",
    ),
    "de": (
        "Katrin Sabine Annika Birgit Franziska Jutta Miriam Svenja",
        "Jürgen Tobias Florian Matthias Dirk Lukas Henning Stefan",
        "Brandt Hoffmann Krüger Lehmann Seidel Vogt Neubauer Albrecht Kuhnert Wendland Pohl Reinhardt",
    ),
    "fr": (
        "Amélie Nathalie Margaux Sylvie Élodie Manon Aurélie Océane",
        "Julien Thierry Mathieu Laurent Benoît Antoine Hugo Fabrice",
        "Moreau Lefèvre Girard Fournier Rousseau Chevalier Marchand Dufour Besson Perrin Gaillard Renaud",
    ),
    "es": (
        "Lucía Carmen Marta Beatriz Inés Raquel Nuria Silvia",
        "Javier Andrés Sergio Álvaro Ignacio Diego Rubén Gonzalo",
        "Navarro Ortega Molina Herrera Cabrera Ibáñez Quintana Salazar Paredes Montero Aguilar Escudero",
    ),
    "it": (
        "Giulia Chiara Francesca Paola Federica Ilaria Serena Valeria",
        "Matteo Davide Lorenzo Stefano Giorgio Riccardo Fabio Enrico",
        "Ferraro Moretti Lombardi Rinaldi Gallo Marchetti Caruso Bellini Santoro Fabbri Pellegrini Vitale",
    ),
    "pt": (
        "Mariana Joana Catarina Larissa Teresa Bruna Renata Filipa",
        "Tiago Rodrigo Gustavo Nuno Vinícius Duarte Caio Henrique",
        "Carvalho Teixeira Barbosa Figueiredo Nogueira Azevedo Moreira Tavares Pacheco Macedo Queiroz Valente",
    ),
}
_TITLES = {
    "en": ("Ms", "Mr"),
    "de": ("Frau", "Herr"),
    "fr": ("Madame", "Monsieur"),
    "es": ("Sra.", "Sr."),
    "it": ("Sig.ra", "Sig."),
    "pt": ("Sra.", "Sr."),
}
_PHONES = {
    "en": "+1 415 555 01{:02}",
    "de": "+49 30 231250{:02}",
    "fr": "+33 1 99 00 41 {:02}",
    "es": "+34 912 345 6{:02}",
    "it": "+39 02 3456 78{:02}",
    "pt": "+351 21 234 56{:02}",
}
LANGUAGES = tuple(_NAMES)
PARTS = ("tuning", "held-out")


@dataclass(frozen=True)
class Person:
    title: str
    first: str
    last: str
    email: str
    phone: str
    number: int

    @property
    def full(self) -> str:
        return f"{self.first} {self.last}"

    @property
    def private(self) -> tuple[str, ...]:
        return self.first, self.last, self.email, self.phone, str(self.number)


def people(part: str, language: str, chance: random.Random, count: int | None = None) -> list[Person]:
    """One for each surname, or `count` with different given names too."""
    women, men, surnames = (names.split()[PARTS.index(part) :: 2] for names in _NAMES[language])
    given = [
        (title, name) for title, names in zip(_TITLES[language], (women, men), strict=True) for name in names
    ]
    chosen = chance.sample(given, count) if count else chance.choices(given, k=len(surnames))
    lines = chance.sample(range(100), len(chosen))
    return [
        Person(title, first, last, _email(first, last), _PHONES[language].format(line), _number(chance))
        for (title, first), last, line in zip(
            chosen, chance.sample(surnames, len(chosen)), lines, strict=True
        )
    ]


def _email(first: str, last: str) -> str:
    plain = unicodedata.normalize("NFKD", f"{first[0]}{last}").encode("ascii", "ignore").decode()
    return f"{plain.lower()}@example.com"


def _number(chance: random.Random) -> int:
    return chance.randrange(11_111_111, 99_999_999)
