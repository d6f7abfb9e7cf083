import psycopg
import redis
from django.contrib.auth.models import Group


def test_another_connection_sees_what_a_test_commits(database_url):
    Group.objects.create(name="support")

    with psycopg.connect(database_url) as connection:
        assert ("support",) in connection.execute("SELECT name FROM auth_group").fetchall()


def test_the_run_has_a_redis(redis_url):
    with redis.Redis.from_url(redis_url) as client:
        assert client.ping()
