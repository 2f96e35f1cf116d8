/* Calls each function of awkward.S a hundred times, and fails if one returns the wrong value. */
int loops_to_its_start(int turns, int start);
int jumps_on_a_condition(int value);
int doubles(int value);
int switches_in_the_red_zone(long way, int value);
int jumps_through_the_red_zone(int value, int (*next)(int));
int uses_the_carry(int value);
int enters_another(int value);
int is_entered(int value);
int hides_its_frame(int value);

int main(void)
{
    int wrong = 0;
    for (int i = 0; i < 100; i++) {
        wrong |= loops_to_its_start(4, i) != i + 12;
        wrong |= jumps_on_a_condition(i % 2) != (i % 2 ? 2 : -1);
        wrong |= switches_in_the_red_zone(i % 2, i) != i + 1 - i % 2;
        wrong |= jumps_through_the_red_zone(i, doubles) != 2 * i;
        wrong |= uses_the_carry(i) != i + (i < 10);
        wrong |= enters_another(i) != i + 40 || is_entered(i) != i + 20;
        wrong |= hides_its_frame(i) != 2 * i + 2;
    }
    return wrong;
}
